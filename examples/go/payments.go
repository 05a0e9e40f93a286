// Package payments is a sample service with a bug: it takes for granted that each payment comes once.
package payments

import (
	"context"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Ledger stands for a database that all workers share.
type Ledger struct {
	charged sync.Map
	// Bank takes the money.
	Bank func(payment []byte)
}

// Charge books the payment.
func (l *Ledger) Charge(payment []byte) {
	l.charged.Store(string(payment), true)
	l.Bank(payment)
}

// Work charges each payment. The client commits them now and then.
func Work(ctx context.Context, client *kgo.Client, ledger *Ledger) {
	for ctx.Err() == nil {
		for _, payment := range client.PollFetches(ctx).Records() {
			ledger.Charge(payment.Value)
		}
	}
}
