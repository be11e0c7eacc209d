/** Preloaded into the reference server, which would otherwise listen on every interface. */
import { Server } from "node:http";

const { listen } = Server.prototype;
Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => process.send(this.address().port));
};
