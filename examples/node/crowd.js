// Fits a model and searches it, with nothing from Vicinal but its .proto files.
// Usage: npm ci && node crowd.js [HOST:PORT], with the server's token, if any, in VICINAL_TOKEN.
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const definition = protoLoader.loadSync("vicinal/v1/service.proto", {
  includeDirs: [fileURLToPath(new URL("../../proto", import.meta.url))],
  longs: String, // Ids and versions have 64 bits, which a JavaScript number cannot hold.
});
const { NeighborService } = grpc.loadPackageDefinition(definition).vicinal.v1;

// For a server with TLS, use grpc.credentials.createSsl().
const service = new NeighborService(process.argv[2] ?? "127.0.0.1:50051", grpc.credentials.createInsecure());
const metadata = new grpc.Metadata();
if (process.env.VICINAL_TOKEN) metadata.set("authorization", `Bearer ${process.env.VICINAL_TOKEN}`);
const call = (method, request) =>
  promisify(service[method]).call(service, request, metadata, { deadline: Date.now() + 60_000 });

try {
  // A matrix travels as packed little-endian bytes, like these rows, or as plain numbers, like the query.
  const cells = new Float32Array([147, 41, 156, 53, 145, 57, 159, 57, 162, 61]);
  const { version } = await call("Fit", {
    model: "crowd",
    rows: { columns: 2, type: "DATA_TYPE_FLOAT32", data: Buffer.from(cells.buffer) },
    labels: { texts: ["child", "adult", "child", "adult", "adult"] },
    replace: true,
  });

  // With minVersion, whichever replica answers has seen the fit.
  const search = { model: "crowd", queries: { columns: 2, values: [150, 45] }, k: 3, minVersion: version };
  const { distances, ids } = await call("Query", search);
  const { labels } = await call("Predict", search);
  console.log(JSON.stringify({ distances, ids: ids.integers, group: labels.texts[0] }));
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  service.close();
}
