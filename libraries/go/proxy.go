package kafault

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
)

type proxy struct {
	Bootstrap, Control string
	// The proxy stops when this closes, which is when the tests' process ends.
	input io.Closer
}

var (
	proxiesMutex sync.Mutex
	proxies      = map[string]*proxy{}
)

// sharedProxy starts at most one for each cluster. An empty address stands for a local cluster.
func sharedProxy(cluster string) (*proxy, error) {
	if url := os.Getenv("KAFAULT_CONTROL_URL"); url != "" && cluster == "" {
		return &proxy{Bootstrap: os.Getenv("KAFKA_BOOTSTRAP_SERVERS"), Control: url}, nil
	}
	proxiesMutex.Lock()
	defer proxiesMutex.Unlock()
	if proxies[cluster] == nil {
		started, err := startProxy(cmp.Or(cluster, os.Getenv("KAFAULT_BOOTSTRAP")))
		if err != nil {
			return nil, err
		}
		proxies[cluster] = started
	}
	return proxies[cluster], nil
}

func startProxy(cluster string) (*proxy, error) {
	upstream := "--local-cluster"
	if cluster != "" {
		upstream = "--bootstrap=" + cluster
	}
	command := exec.Command(cmp.Or(os.Getenv("KAFAULT_PROGRAM"), "kafault"), "proxy", upstream,
		"--listen=127.0.0.1:0", "--control=127.0.0.1:0", "--stop-at-eof", "--ready-file=/dev/stdout")
	input, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	var log strings.Builder
	command.Stderr = &log
	if err := command.Start(); err != nil {
		return nil, fmt.Errorf("install kafault, or name it in KAFAULT_PROGRAM: %w", err)
	}
	ready, err := bufio.NewReader(output).ReadBytes('\n')
	if err != nil {
		err = command.Wait()
		return nil, fmt.Errorf("the proxy did not start (%w):\n%s", err, log.String())
	}
	started := &proxy{input: input}
	return started, json.Unmarshal(ready, started)
}
