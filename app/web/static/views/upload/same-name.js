// A file that is chosen under the name of an earlier one is that file mended, or another part of the same table.

const HEAD_BYTES = 65_536;

async function mends(file, earlier) {
  const lines = async (each) => (await each.slice(0, HEAD_BYTES).text()).split(/\r?\n/).filter(Boolean);
  const [[header, ...rows], [oldHeader, ...oldRows]] = await Promise.all([file, earlier].map(lines));
  if (file.size === earlier.size && file.lastModified === earlier.lastModified && rows[0] === oldRows[0]) return true;
  const starts = new Set(rows.map((row) => row.split(/[,;\t]/, 2).join()));
  const kept = oldRows.filter((row) => starts.has(row.split(/[,;\t]/, 2).join()));
  return kept.length > oldRows.length / 2 || (header !== oldHeader && !header?.includes("\0"));
}

/** The [part, file] pairs with more files of one `part`. A namesake that mends no file is given a number. */
export async function withFiles(files, added, part) {
  let all = files;
  for (const file of added) {
    const namesake = files.find(([, { name }]) => name === file.name);
    if (namesake && (await mends(file, namesake[1]))) all = all.filter((each) => each !== namesake);
    let name = file.name;
    for (let k = 2; all.some(([, other]) => other.name === name); k++) name = file.name.replace(/\.|$/, ` (${k})$&`);
    all = [...all, [part, name === file.name ? file : new File([file], name)]];
  }
  return all;
}
