package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/IBM/sarama"
	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill-kafka/v3/pkg/kafka"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/message/router/plugin"
)

var calls atomic.Int64

func handle(order *message.Message) error {
	if os.Getenv("SLOW_CALLS") != "" && calls.Add(1)%20 == 0 {
		time.Sleep(700 * time.Millisecond)
	}
	fmt.Println("handled", string(order.Payload))
	return nil
}

func main() {
	config := kafka.DefaultSaramaSubscriberConfig()
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	if os.Getenv("SHORT_TIMEOUTS") != "" {
		config.Consumer.Group.Session.Timeout = 6 * time.Second
		config.Consumer.Group.Heartbeat.Interval = 500 * time.Millisecond
	}
	logger := watermill.NewStdLogger(false, false)
	subscriber, err := kafka.NewSubscriber(kafka.SubscriberConfig{
		Brokers:               strings.Split(os.Getenv("KAFKA_BOOTSTRAP_SERVERS"), ","),
		Unmarshaler:           kafka.DefaultMarshaler{},
		OverwriteSaramaConfig: config,
		ConsumerGroup:         os.Getenv("GROUP"),
	}, logger)
	if err != nil {
		log.Fatal(err)
	}
	router, err := message.NewRouter(message.RouterConfig{}, logger)
	if err != nil {
		log.Fatal(err)
	}
	router.AddPlugin(plugin.SignalsHandler)

	handler := handle
	var working sync.WaitGroup
	if os.Getenv("BUG") == "watermill-goroutine" {
		// The router acknowledges a message as soon as its handler returns.
		handler = func(order *message.Message) error {
			working.Go(func() { _ = handle(order) })
			return nil
		}
	}
	router.AddConsumerHandler("orders", os.Getenv("TOPIC"), subscriber, handler)
	if err := router.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	working.Wait()
}
