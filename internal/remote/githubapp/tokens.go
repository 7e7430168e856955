package githubapp

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"sync"
	"time"
)

const (
	// renewBefore is how long before its end a token is no longer used.
	renewBefore = 5 * time.Minute
	// GitHub's tokens last an hour, so a slot that was idle for as long holds nothing of use.
	maxIdle = time.Hour
)

// Tokens keeps installation tokens in memory. It is safe for concurrent use, and its zero value is empty.
type Tokens struct {
	mu    sync.Mutex
	slots map[credential]*slot
}

// credential stands for a whole Secret and the way to the API. The ids alone are no
// secret, and whoever chooses the proxy or the CA can choose the answer.
type credential [sha256.Size]byte

func credentialOf(secret map[string][]byte, api, route string) credential {
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %q", secret, api, route))
}

type slot struct {
	// turn is a lock that can be given up on. It lets many users share one exchange.
	turn chan struct{}
	// token and usedAt are under Tokens.mu.
	token  token
	usedAt time.Time
}

// get returns a token that is good for a while, and whether it was issued for this call.
func (t *Tokens) get(ctx context.Context, key credential, issue func() (token, error)) (value string, isNew bool, err error) {
	held := t.slot(key)
	select {
	case held.turn <- struct{}{}:
		defer func() { <-held.turn }()
	case <-ctx.Done():
		return "", false, fmt.Errorf("waiting for a GitHub App token: %w", ctx.Err())
	}
	t.mu.Lock()
	current := held.token
	t.mu.Unlock()
	if time.Until(current.Expires) > renewBefore {
		return current.Value, false, nil
	}
	if current, err = issue(); err != nil {
		return "", false, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	held.token = current
	return current.Value, true, nil
}

func (t *Tokens) slot(key credential) *slot {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.slots == nil {
		t.slots = map[credential]*slot{}
	}
	if t.slots[key] == nil {
		maps.DeleteFunc(t.slots, func(_ credential, old *slot) bool { return time.Since(old.usedAt) > maxIdle })
		t.slots[key] = &slot{turn: make(chan struct{}, 1)}
	}
	t.slots[key].usedAt = time.Now()
	return t.slots[key]
}

// drop forgets a token, unless another has replaced it already.
func (t *Tokens) drop(key credential, value string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if held := t.slots[key]; held != nil && held.token.Value == value {
		held.token = token{}
	}
}
