package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/IBM/sarama"
)

type handler struct{}

func (handler) Setup(session sarama.ConsumerGroupSession) error {
	fmt.Println("assigned", strings.Trim(fmt.Sprint(session.Claims()[os.Getenv("TOPIC")]), "[]"))
	return nil
}

func (handler) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (handler) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for record := range claim.Messages() {
		fmt.Println("record", record.Partition, record.Offset)
		session.MarkMessage(record, "")
	}
	return nil
}

func main() {
	config := sarama.NewConfig()
	refresh := &config.Metadata.RefreshFrequency
	flag.DurationVar(refresh, "refresh-every", *refresh, "how often to ask for metadata")
	flag.Parse()
	config.Consumer.Group.Heartbeat.Interval = 500 * time.Millisecond
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	// Without it, releases before v1.41 send OffsetCommit v1, which Kafka 4 has dropped.
	config.Consumer.Offsets.Retention = 7 * 24 * time.Hour
	brokers := strings.Split(os.Getenv("KAFKA_BOOTSTRAP_SERVERS"), ",")
	group, err := sarama.NewConsumerGroup(brokers, os.Getenv("GROUP"), config)
	if err != nil {
		log.Fatal(err)
	}
	defer group.Close()

	running, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	for running.Err() == nil {
		if err := group.Consume(running, []string{os.Getenv("TOPIC")}, handler{}); err != nil {
			fmt.Println("fatal", err)
			os.Exit(1)
		}
	}
	fmt.Println("closing")
}
