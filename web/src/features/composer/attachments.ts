import { randomId } from "../../api/client";

/** The host's limits. Base64 adds a third, and a request may have 32 MB. */
export const MOST_ATTACHMENTS = 20;
export const MOST_ATTACHED_BYTES = 23_000_000;

const KEPT_MS = 30 * 24 * 60 * 60_000;
const TABLE = "contents";

/** Stands for a file's content, which is too large for `localStorage` and is kept in IndexedDB. */
export interface Attached {
  /** Begins with the time, so that old contents form one range of keys. */
  id: string;
  name: string;
  mediaType: string;
  bytes: number;
}

/** What was attached in this page, which works even where the browser refuses to store it. */
const inMemory = new Map<string, string>();
let database: Promise<IDBDatabase> | undefined;

/** Reads the file now, since it may change or vanish before it is sent. */
export async function attach(file: File): Promise<Attached> {
  const id = `${Date.now()}-${randomId()}`;
  const content = await readBase64(file);
  inMemory.set(id, content);
  await change((table) => table.put(content, id));
  return { id, name: file.name, mediaType: file.type, bytes: file.size };
}

/** In Base64. */
export async function contentOf({ id, name }: Attached): Promise<string> {
  const content = inMemory.get(id) ?? (await settled((await openTable()).get(id)));
  if (content === undefined) throw new Error(`This browser no longer has ${name}.`);
  return content;
}

export function forgetAttachments(attachments: readonly Attached[]): void {
  for (const { id } of attachments) {
    inMemory.delete(id);
    void change((table) => table.delete(id));
  }
}

function readBase64(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(";base64,")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

async function change(edit: (table: IDBObjectStore) => IDBRequest): Promise<void> {
  try {
    await settled(edit(await openTable()));
  } catch (error) {
    console.warn("Attachments will not survive a reload.", error);
  }
}

async function openTable(): Promise<IDBObjectStore> {
  database ??= openDatabase();
  return tableOf(await database);
}

async function openDatabase(): Promise<IDBDatabase> {
  const request = indexedDB.open("covey.attachments");
  request.onupgradeneeded = () => request.result.createObjectStore(TABLE);
  const opened = await settled(request);
  tableOf(opened).delete(IDBKeyRange.upperBound(String(Date.now() - KEPT_MS)));
  return opened;
}

function tableOf(opened: IDBDatabase): IDBObjectStore {
  return opened.transaction(TABLE, "readwrite").objectStore(TABLE);
}

function settled<T>(request: IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}
