import { Controller, Module } from "@nestjs/common";
import { NestFactory } from "@nestjs/core";
import { EventPattern, MicroserviceOptions, Payload, Transport } from "@nestjs/microservices";

@Controller()
class OrdersController {
  @EventPattern(process.env.TOPIC)
  handle(@Payload() order: object) {
    console.log("handled", JSON.stringify(order));
  }
}

@Module({ controllers: [OrdersController] })
class AppModule {}

async function bootstrap() {
  const shortTimeouts = { sessionTimeout: 6000, heartbeatInterval: 500, maxWaitTimeInMs: 500 };
  const app = await NestFactory.createMicroservice<MicroserviceOptions>(AppModule, {
    transport: Transport.KAFKA,
    options: {
      client: { brokers: process.env.KAFKA_BOOTSTRAP_SERVERS!.split(",") },
      consumer: { groupId: process.env.GROUP!, ...(process.env.SHORT_TIMEOUTS && shortTimeouts) },
      subscribe: { fromBeginning: true },
      // Nest otherwise adds "-server" to the group's id.
      postfixId: "",
    },
  });
  app.enableShutdownHooks();
  await app.listen();
}

bootstrap();
