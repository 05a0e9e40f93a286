// Puts Toxiproxy's own Go client through its paces. It panics at the first surprise.
package main

import (
	"bufio"
	"fmt"
	"os"

	toxiproxy "github.com/Shopify/toxiproxy/v2/client"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// show says what has been done, and waits until the test has seen its effect.
func show(input *bufio.Scanner, step ...any) {
	fmt.Println(step...)
	input.Scan()
}

func main() {
	input := bufio.NewScanner(os.Stdin)
	client := toxiproxy.NewClient(os.Args[1])
	must(client.Version())
	must(client.Populate([]toxiproxy.Proxy{{Name: "kafka", Upstream: "kafka:9092", Enabled: true}}))
	proxy := must(client.Proxies())["kafka"]

	must(proxy.AddToxic("slow", "latency", "downstream", 1, toxiproxy.Attributes{"latency": 1}))
	must(proxy.UpdateToxic("slow", 1, toxiproxy.Attributes{"latency": 300}))
	show(input, "slow", len(must(proxy.Toxics())))
	check(proxy.RemoveToxic("slow"))
	check(proxy.Disable())
	show(input, "disabled", len(must(proxy.Toxics())))
	check(proxy.Enable())
	must(proxy.AddToxic("", "timeout", "upstream", 1, nil))
	check(client.ResetState())
	show(input, "reset", len(must(must(client.Proxy("kafka")).Toxics())))
}
