export const integrationPanels = {};
