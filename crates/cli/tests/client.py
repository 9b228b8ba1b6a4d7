"""Confluent's own client, to write what Kelir reads and to read what Kelir writes.

Usage: client.py BROKERS REGISTRY write|read TOPIC. Each message is a line of JSON with a `key`, and
a `text`, or an `avro` record with its `schema` when written. A key to write is text, or one of
`int`, `long`, `hex`, and `avro` with its `schema`.
"""

import json
import struct
import sys

from confluent_kafka import Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

brokers, registry_url, action, topic = sys.argv[1:]
registry = SchemaRegistryClient({"url": registry_url})
place = SerializationContext(topic, MessageField.VALUE)


def key_of(key):
    if not isinstance(key, dict):
        return key
    if "int" in key:
        return struct.pack(">i", key["int"])
    if "long" in key:
        return struct.pack(">q", key["long"])
    if "hex" in key:
        return bytes.fromhex(key["hex"])
    serialize = AvroSerializer(registry, json.dumps(key["schema"]))
    return serialize(key["avro"], SerializationContext(topic, MessageField.KEY))


def write():
    producer = Producer({"bootstrap.servers": brokers})
    for line in sys.stdin:
        message = json.loads(line)
        value, partition = message.get("text"), message.get("partition", 0)
        if "avro" in message:
            serialize = AvroSerializer(registry, json.dumps(message["schema"]))
            value = serialize(message["avro"], place)
        producer.produce(topic, key=key_of(message["key"]), value=value, partition=partition)
    assert producer.flush(60) == 0


def read():
    settings = {"group.id": "reader", "enable.partition.eof": True}
    consumer = Consumer({"bootstrap.servers": brokers, **settings})
    partitions = consumer.list_topics(topic, 60).topics[topic].partitions
    consumer.assign([TopicPartition(topic, number, 0) for number in partitions])
    unfinished = len(partitions)
    while unfinished:
        record = consumer.poll(60)
        if record.error():
            assert record.error().code() == KafkaError._PARTITION_EOF, record.error()
            unfinished -= 1
            continue
        headers = {name: value.decode() for name, value in record.headers() or []}
        message = {"key": record.key().decode(), "headers": headers}
        if record.value()[0] == 0:
            message["avro"] = AvroDeserializer(registry)(record.value(), place)
        else:
            message["text"] = record.value().decode()
        print(json.dumps(message, default=lambda v: v.hex() if isinstance(v, bytes) else str(v)))


{"write": write, "read": read}[action]()
