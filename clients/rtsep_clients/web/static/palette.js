// A colour for each person's number. The first two stay apart under the common kinds of colour blindness.

const COLOURS = [
  [76, 201, 240], [255, 180, 84], [214, 150, 255], [126, 231, 135], [255, 138, 160], [235, 225, 120],
  [146, 166, 255], [94, 226, 205], [230, 178, 158], [255, 160, 230], [186, 214, 92], [190, 222, 255],
];
const NOBODY = [195, 202, 213];

export function rgb(person) {
  return person ? COLOURS[(person.number - 1) % COLOURS.length] : NOBODY;
}

export function paint(element, person) {
  element.style.setProperty("--colour", `rgb(${rgb(person)})`);
}
