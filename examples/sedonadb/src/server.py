"""Runs SQL statements on SedonaDB for the parent process.

Each line of the input is a JSON request: {"sql": ..., "tables": {name: path}, "result": path}.
The paths are files in Arrow's IPC stream format. Each request gets one line of JSON in reply:
{"rows": count} or {"error": message}.
"""

import json
import os
import queue
import signal
import sys
import threading

import pyarrow as pa
import sedonadb


def read_requests(requests: queue.Queue[str]) -> None:
    for line in sys.stdin:
        requests.put(line)
    # The input closes when the parent ends. Stop at once, even in the middle of a statement.
    os._exit(0)


def read_table(path: str) -> pa.Table:
    # IPC promises buffers aligned to 8 bytes only, and SedonaDB 0.5.0 panics on views that are
    # not aligned to 16.
    options = pa.ipc.IpcReadOptions(ensure_alignment=pa.ipc.Alignment.At64Byte)
    return pa.ipc.open_stream(pa.memory_map(path), options=options).read_all()


def run(sql: str, tables: dict[str, str], result: str) -> int:
    """Writes the rows of `sql` to the file `result`, and returns their number."""
    # A connection for each statement, so that no table outlives its file.
    db = sedonadb.connect()
    # The default library, tg, is not exact: see spellings.rs.
    db.sql("SET sedona.spatial_join.spatial_library = 'geos'").execute()
    for name, path in tables.items():
        db.create_data_frame(read_table(path)).to_view(name)
    batches = db.sql(sql).to_arrow_reader()
    rows = 0
    with pa.ipc.new_stream(result, batches.schema) as writer:
        for batch in batches:
            writer.write_batch(batch)
            rows += batch.num_rows
    return rows


def main() -> None:
    # Ctrl-C reaches the whole process group, and the parent decides what it means.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    requests: queue.Queue[str] = queue.Queue()
    threading.Thread(target=read_requests, args=[requests], daemon=True).start()
    while True:
        request = json.loads(requests.get())
        try:
            reply = json.dumps({"rows": run(**request)})
        except BaseException as error:  # A panic in SedonaDB is no Exception.
            reply = json.dumps({"error": str(error)})
        print(reply, flush=True)


if __name__ == "__main__":
    main()
