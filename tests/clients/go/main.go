// Command driver runs one of three Go client libraries, named by its first argument.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const (
	heartbeatInterval = 300 * time.Millisecond
	fetchWait         = 100 * time.Millisecond
	retryPause        = 100 * time.Millisecond
)

var options struct {
	Bootstrap, Topic, Group, Assignor string
	Consumers                         *int
	Count, Partitions                 int32
	SessionMs                         int `json:"session_ms"`
	HeartbeatMs                       int `json:"heartbeat_ms"`
}

type fields map[string]any

func sessionTimeout() time.Duration {
	return time.Duration(options.SessionMs) * time.Millisecond
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func emit(event string, line fields) {
	line["event"], line["at_ms"] = event, time.Now().UnixMilli()
	must(json.NewEncoder(os.Stdout).Encode(line))
}

func emitPartitions(event string, partitions []int32) {
	emit(event, fields{"partitions": append([]int32{}, partitions...)})
}

func emitRecord(event string, partition int32, offset int64, value []byte) {
	emit(event, fields{"partition": partition, "offset": offset, "value": string(value)})
}

func emitError(err error) {
	emit("error", fields{"text": err.Error()})
}

func eachValue(send func(partition int32, value []byte)) {
	for number := range options.Count {
		send(number%options.Partitions, fmt.Appendf(nil, "value-%d", number))
	}
}

func main() {
	roles := map[string]func(context.Context){
		"franz-go consume": franzConsume, "franz-go produce": franzProduce,
		"sarama consume": saramaConsume, "sarama produce": saramaProduce,
		"kafka-go consume": kafkaGoConsume, "kafka-go produce": kafkaGoProduce,
	}
	must(json.Unmarshal([]byte(os.Args[3]), &options))
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	roles[os.Args[1]+" "+os.Args[2]](ctx)
}
