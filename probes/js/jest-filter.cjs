// Jest calls this to choose among the files. Before version 30 it wants each in an object.
const wanted = require("./log.cjs").readWanted("jest");

module.exports = async (paths) => {
  const kept = paths.filter((path) => wanted.has(path));
  return { filtered: [...kept, ...kept.map((test) => ({ test }))] };
};
