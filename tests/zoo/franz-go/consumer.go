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

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func commitInBackground(client *kgo.Client, number int) {
	fmt.Println("committing", number)
	client.CommitOffsets(context.Background(), client.UncommittedOffsets(),
		func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, _ *kmsg.OffsetCommitResponse, err error) {
			if err != nil {
				fmt.Println("unanswered", number, err)
			} else {
				fmt.Println("answered", number)
			}
		})
}

func main() {
	kip848 := flag.Bool("kip-848", false, "let the broker assign partitions")
	commitEvery := flag.Duration("commit-every", 0, "commit asynchronously, in place of auto-commit")
	flag.Parse()

	options := []kgo.Opt{
		kgo.SeedBrokers(strings.Split(os.Getenv("KAFKA_BOOTSTRAP_SERVERS"), ",")...),
		kgo.ConsumerGroup(os.Getenv("GROUP")),
		kgo.ConsumeTopics(os.Getenv("TOPIC")),
		kgo.HeartbeatInterval(500 * time.Millisecond),
	}
	if *kip848 {
		optIn := context.WithValue(context.Background(), "opt_in_kafka_next_gen_balancer_beta", true)
		options = append(options, kgo.WithContext(optIn))
	}
	if *commitEvery > 0 {
		options = append(options, kgo.DisableAutoCommit())
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	running, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	commits, lastCommit := 0, time.Now()
	for running.Err() == nil {
		fetches := client.PollFetches(running)
		fetches.EachError(func(_ string, _ int32, err error) { fmt.Println("error", err) })
		fetches.EachRecord(func(record *kgo.Record) {
			fmt.Println("record", record.Partition, record.Offset)
		})
		if *commitEvery > 0 && time.Since(lastCommit) >= *commitEvery {
			commits, lastCommit = commits+1, time.Now()
			commitInBackground(client, commits)
		}
	}
	fmt.Println("closing")
}
