export const teamPanels = {};
