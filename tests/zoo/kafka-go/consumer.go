package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/segmentio/kafka-go"
)

const gatherTime, workTime = time.Second, 3 * time.Second

func gather(running context.Context, reader *kafka.Reader) (batch []kafka.Message) {
	gathering, stop := context.WithTimeout(running, gatherTime)
	defer stop()
	for {
		record, err := reader.FetchMessage(gathering)
		if err != nil {
			return batch
		}
		fmt.Println("record", record.Partition, record.Offset)
		batch = append(batch, record)
	}
}

func commit(running context.Context, reader *kafka.Reader, batch []kafka.Message) {
	if err := reader.CommitMessages(running, batch...); err != nil {
		fmt.Println("error", err)
		return
	}
	for _, record := range batch {
		fmt.Println("committed", record.Partition, record.Offset)
	}
}

func main() {
	reader := kafka.NewReader(kafka.ReaderConfig{
		Brokers:           strings.Split(os.Getenv("KAFKA_BOOTSTRAP_SERVERS"), ","),
		GroupID:           os.Getenv("GROUP"),
		Topic:             os.Getenv("TOPIC"),
		HeartbeatInterval: 500 * time.Millisecond,
		// With the default of 100, the reader would stop fetching while a batch is worked on.
		QueueCapacity: 10000,
	})
	defer reader.Close()

	running, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	for running.Err() == nil {
		if batch := gather(running, reader); len(batch) > 0 {
			select {
			case <-time.After(workTime):
				commit(running, reader, batch)
			case <-running.Done():
			}
		}
	}
	fmt.Println("closing")
}
