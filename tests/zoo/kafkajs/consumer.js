const { clearInterval, setInterval } = require("node:timers");
const { Kafka, logLevel } = require("kafkajs");

const kafka = new Kafka({
  clientId: process.env.CLIENT_ID,
  brokers: process.env.KAFKA_BOOTSTRAP_SERVERS.split(","),
  logLevel: logLevel.NOTHING,
});
const consumer = kafka.consumer({
  groupId: process.env.GROUP,
  heartbeatInterval: 500,
  maxWaitTimeInMs: 500,
});
consumer.on(consumer.events.GROUP_JOIN, ({ payload }) =>
  console.log("assigned", ...Object.values(payload.memberAssignment).flat()),
);
consumer.on(consumer.events.CRASH, ({ payload }) => console.log("error", payload.error.message));

// Stands for the rest of a service, such as its HTTP server, which keeps the process alive.
const otherWork = setInterval(() => {}, 1000);

process.once("SIGTERM", async () => {
  console.log("closing");
  clearInterval(otherWork);
  await consumer.disconnect();
});

async function main() {
  await consumer.connect();
  await consumer.subscribe({ topics: process.env.TOPIC.split(","), fromBeginning: true });
  await consumer.run({
    eachMessage: async ({ partition, message }) => console.log("record", partition, message.offset),
  });
}

main();
