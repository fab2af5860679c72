"""A service on the bus that counts the words in each request. It needs only `websockets`:

CALC_BUS_TOKEN=$(calc bus token) python bus_responder.py [ws://127.0.0.1:7890]
calc bus request counter "How many words are these?"
"""

import json
import os
import sys

from websockets.sync.client import connect


def main() -> None:
    url = sys.argv[1] if len(sys.argv) > 1 else "ws://127.0.0.1:7890"
    headers = {"Authorization": f"Bearer {os.environ.get('CALC_BUS_TOKEN', '')}"}
    with connect(f"{url}?as=counter", additional_headers=headers, max_size=None) as bus:
        bus.send(json.dumps({"op": "listen"}))
        for frame in map(json.loads, bus):
            if frame["op"] == "listening":
                print("Listening.", flush=True)
            elif frame["op"] == "error":
                print(frame["error"]["message"], file=sys.stderr)
            elif frame["op"] == "message" and frame["message"]["kind"] == "request":
                request = frame["message"]
                count = {"words": len(request["text"].split())}
                answer = {"id": request["id"], "text": f"{count['words']} words", "payload": count}
                bus.send(json.dumps({"op": "publish", "topic": "counter.used", "payload": count}))
                bus.send(json.dumps({"op": "respond", **answer}))


if __name__ == "__main__":
    main()
