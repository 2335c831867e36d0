export const branchPanels = {};
