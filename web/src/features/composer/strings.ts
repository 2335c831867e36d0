import { defineStrings } from "../../i18n";

export const useStrings = defineStrings(
  {
    message: "Message",
    placeholder: "Message, @ for files, / for commands",
    placeholderRunning: (steerKey: string) => `Enter queues a message, ${steerKey}+Enter steers`,
    placeholderRunningTouch: "Queue a message",
    placeholderOffline: "Write now, send once reconnected",
    send: "Send",
    queue: "Queue",
    stop: "Stop",
    resume: "Resume",
    held: (count: number) =>
      `Stopped. ${count} ${count === 1 ? "message is" : "messages are"} held.`,
    heldByFailure: (count: number) =>
      `${count} ${count === 1 ? "message is" : "messages are"} held behind the failed turn.`,

    setAside: (count: number) =>
      `${count} ${count === 1 ? "message is" : "messages are"} still held.`,
    whatOfHeld: (count: number): string =>
      count === 1
        ? "What should happen to the held message?"
        : "What should happen to the held messages?",
    sendHeld: "Send them first",
    keepHeld: "Keep them held",
    dropHeld: "Drop them",
    dropped: (count: number) =>
      `${count} held ${count === 1 ? "message is" : "messages are"} dropped.`,
    removed: "The message is removed.",
    noCommand: (name: string, hasNear: boolean) =>
      `There is no command /${name}.${hasNear ? " Did you mean:" : ""}`,
    shellHint: "This runs as your own command, outside the sandbox. The agent will see its output.",
    isCommand: "This is a command.",
    runCommand: "Run it",
    detached: (name: string) => `${name} is removed.`,

    attach: "Attach images or files",
    attachments: "Attachments",
    detach: (name: string) => `Remove ${name}`,
    dropHere: "Drop to attach",
    tooMany: (most: number) => `A message can have up to ${most} attachments.`,
    tooLarge: (megabytes: number) =>
      `Attachments can have up to ${megabytes} MB together. Put a larger file in the folder and name it with @.`,
    unreadable: (cause: string) => `The file cannot be read: ${cause}`,

    files: "Files",
    commands: "Commands",
    dismiss: "Dismiss",
    sendAsMessage: "Send as a message",

    waiting: "Waiting messages",
    deliveries: { queue: "Queued", steer: "Steering", inject: "Context" },
    heldBadge: "Held",
    from: (sender?: string) => `From ${sender || "an agent"}`,
    steer: "Steer: read it at the next step",
    edit: "Edit",
    editMessage: "Edit the waiting message",
    remove: "Remove",
    save: "Save",
    cancel: "Cancel",
    unsent: "Unsent messages",
    sending: "Sending",
    notSent: "Not sent",
    unconfirmed: "Not confirmed yet. It will be sent once Covey can be reached, and only once.",
    retry: "Retry",
  },
  {
    message: "消息",
    placeholder: "输入消息，@ 引用文件，/ 使用命令",
    placeholderRunning: (steerKey) => `Enter 排队，${steerKey}+Enter 引导`,
    placeholderRunningTouch: "输入消息并排队",
    placeholderOffline: "可以先写，重连后再发送",
    send: "发送",
    queue: "排队",
    stop: "停止",
    resume: "继续",
    held: (count) => `已停止，${count} 条消息暂缓处理。`,
    heldByFailure: (count) => `本轮失败，其后的 ${count} 条消息暂缓处理。`,

    setAside: (count) => `仍有 ${count} 条消息暂缓处理。`,
    whatOfHeld: () => "暂缓的消息如何处理？",
    sendHeld: "先发送它们",
    keepHeld: "继续暂缓",
    dropHeld: "丢弃它们",
    dropped: (count) => `已丢弃 ${count} 条暂缓的消息。`,
    removed: "消息已移除。",
    noCommand: (name, hasNear) => `没有 /${name} 这个命令。${hasNear ? "你是否想输入：" : ""}`,
    shellHint: "这将作为你自己的命令在沙箱之外运行，智能体会看到其输出。",
    isCommand: "这是一条命令。",
    runCommand: "运行命令",
    detached: (name) => `已移除 ${name}。`,

    attach: "添加图片或文件",
    attachments: "附件",
    detach: (name) => `移除 ${name}`,
    dropHere: "松开即可添加",
    tooMany: (most) => `每条消息最多 ${most} 个附件。`,
    tooLarge: (megabytes) =>
      `附件合计不能超过 ${megabytes} MB。更大的文件请放入文件夹，再用 @ 引用。`,
    unreadable: (cause) => `无法读取文件：${cause}`,

    files: "文件",
    commands: "命令",
    dismiss: "关闭",
    sendAsMessage: "作为消息发送",

    waiting: "等待中的消息",
    deliveries: { queue: "排队中", steer: "引导", inject: "上下文" },
    heldBadge: "暂缓",
    from: (sender) => `来自${sender ? ` ${sender}` : "智能体"}`,
    steer: "引导：在下一步读取",
    edit: "编辑",
    editMessage: "编辑等待中的消息",
    remove: "移除",
    save: "保存",
    cancel: "取消",
    unsent: "未发送的消息",
    sending: "发送中",
    notSent: "未发送",
    unconfirmed: "尚未确认。连上 Covey 后会自动发送，且只发送一次。",
    retry: "重试",
  },
);
