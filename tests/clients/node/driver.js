const { Kafka, Partitioners, logLevel } = require("kafkajs");

const [role, optionsText] = process.argv.slice(2);
const options = JSON.parse(optionsText);
const kafka = new Kafka({
  brokers: [options.bootstrap],
  logLevel: logLevel.NOTHING,
  retry: { maxRetryTime: 500 },
});

function emit(event, fields) {
  console.log(JSON.stringify({ event, at_ms: Date.now(), ...fields }));
}

async function consume() {
  const consumer = kafka.consumer({
    groupId: options.group,
    sessionTimeout: options.session_ms,
    heartbeatInterval: 300,
    maxWaitTimeInMs: 100,
    retry: { maxRetryTime: 500 },
  });
  // kafkajs tells only of each new assignment.
  let partitions = [];
  consumer.on(consumer.events.GROUP_JOIN, ({ payload }) => {
    emit("revoked", { partitions });
    partitions = payload.memberAssignment[options.topic] ?? [];
    emit("assigned", { partitions });
  });
  consumer.on(consumer.events.CRASH, ({ payload }) => emit("error", { text: `${payload.error}` }));
  process.on("SIGTERM", () => consumer.disconnect().then(() => process.exit(0)));
  await consumer.connect();
  await consumer.subscribe({ topic: options.topic, fromBeginning: true });
  await consumer.run({
    eachMessage: async ({ partition, message }) =>
      emit("record", { partition, offset: Number(message.offset), value: `${message.value}` }),
  });
}

async function produce() {
  const producer = kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner });
  await producer.connect();
  for (let number = 0; number < options.count; number++) {
    const message = { partition: number % options.partitions, value: `value-${number}` };
    const [sent] = await producer.send({ topic: options.topic, messages: [message] });
    emit("produced", { ...message, offset: Number(sent.baseOffset) });
  }
  await producer.disconnect();
}

({ consume, produce })[role]();
