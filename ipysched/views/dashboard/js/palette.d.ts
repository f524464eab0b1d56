// assets.py makes this module from views/palette.py.
export const THEMES: { light: Palette; dark: Palette };
