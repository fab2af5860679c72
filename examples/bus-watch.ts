// Prints task events and discoveries from the bus, and misses none across a disconnect.
// It needs only the `ws` package:
//
//     CALC_BUS_TOKEN=$(calc bus token) node bus-watch.js [ws://127.0.0.1:7890]

import { WebSocket } from "ws";

interface BusEvent {
  type: string;
  source: string;
  cursor: string;
  payload: unknown;
}

type Frame =
  | { op: "subscribed"; cursor: string }
  | { op: "event"; event: BusEvent }
  | { op: "error"; error: { message: string; hint: string } };

const url = process.argv[2] ?? "ws://127.0.0.1:7890";
const headers = { Authorization: `Bearer ${process.env["CALC_BUS_TOKEN"] ?? ""}` };
let cursor: string | undefined;

function handle(frame: Frame): void {
  switch (frame.op) {
    case "subscribed":
      cursor = frame.cursor;
      console.log("Watching.");
      break;
    case "event":
      cursor = frame.event.cursor;
      console.log(frame.event.type, frame.event.source, JSON.stringify(frame.event.payload));
      break;
    case "error":
      throw new Error(`${frame.error.message}. ${frame.error.hint}`);
  }
}

function connect(): void {
  const socket = new WebSocket(url, { headers });
  const topics = ["task.*", "calc.discovery"];
  socket.on("open", () => socket.send(JSON.stringify({ op: "subscribe", topics, after: cursor })));
  socket.on("message", (data) => handle(JSON.parse(String(data)) as Frame));
  socket.on("error", (error) => console.error(error.message));
  socket.on("close", () => setTimeout(connect, 1000));
}

connect();
