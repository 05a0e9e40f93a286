// Package payments is a sample application with a bug: it takes for granted that no one else
// has the payment that it is working on.
package payments

import (
	"context"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Ledger stands for a database that all workers share.
type Ledger struct {
	mutex   sync.Mutex
	charges []int64
}

// Charge books the payment at this offset.
func (l *Ledger) Charge(offset int64) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.charges = append(l.charges, offset)
}

// Work authorises each payment, charges it, and only then commits it.
func Work(ctx context.Context, client *kgo.Client, ledger *Ledger, authorise, done func()) {
	for ctx.Err() == nil {
		for _, payment := range client.PollFetches(ctx).Records() {
			authorise()
			ledger.Charge(payment.Offset)
			done()
			// After a failed commit, the next owner reads the payment again.
			_ = client.CommitRecords(ctx, payment)
		}
	}
}
