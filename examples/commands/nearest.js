// A resizer in Node.js that stays running and takes case after case.
//
//     resizecheck run 'node nearest.js <<< {input}.raw {output}.raw {input_width} {input_height} {width} {height} {channels}' --like pillow.nearest
const fs = require("node:fs");
const readline = require("node:readline");

function nearest(source, sourceWidth, sourceHeight, width, height, channels) {
  const target = new Uint8Array(width * height * channels);
  for (let y = 0, at = 0; y < height; y++) {
    const row = Math.floor(((y + 0.5) * sourceHeight) / height) * sourceWidth;
    for (let x = 0; x < width; x++) {
      const pixel = (row + Math.floor(((x + 0.5) * sourceWidth) / width)) * channels;
      for (let c = 0; c < channels; c++) target[at++] = source[pixel + c];
    }
  }
  return target;
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const [id, input, output, ...numbers] = line.split("\t");
  try {
    fs.writeFileSync(output, nearest(fs.readFileSync(input), ...numbers.map(Number)));
    console.log(`done ${id}`);
  } catch (error) {
    console.log(`failed ${id} ${error}`);
  }
});
