package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync"
)

// Clones keeps fetched objects on disk, so that the next fetch brings only what
// is new. Users with the same address and credentials share one clone; no others do.
type Clones struct {
	root          string
	maxFetchBytes int64

	mu      sync.Mutex
	shared  map[string]*sharedClone // By the remote's fingerprint.
	users   map[string]*sharedClone
	created int
}

type sharedClone struct {
	*clone
	fingerprint string
	// turn is a lock that can be given up on. go-git's storage allows one reader at a time.
	turn chan struct{}
	// holders counts users and running reads, under Clones.mu.
	holders int
}

// Request says what to read, and for whom.
type Request struct {
	// User keeps the clone alive until it reads another remote or is released.
	User string
	Ref  Ref
	// Submodules fills the folders of submodules, which are otherwise empty.
	Submodules bool
	// History fetches all ancestors too, into a clone that only such requests share.
	History bool
}

// NewClones takes over the folder root and empties it. No single fetch may
// download more than maxFetchBytes.
func NewClones(root string, maxFetchBytes int64) (*Clones, error) {
	if err := os.RemoveAll(root); err != nil {
		return nil, err
	}
	return &Clones{
		root: root, maxFetchBytes: maxFetchBytes,
		shared: map[string]*sharedClone{}, users: map[string]*sharedClone{},
	}, nil
}

// Read fetches what the request's ref stands for, unless it is stored already,
// and calls use with it. The Checkout is valid during that call only.
//
// If the fetch fails or the clone proves damaged, Read starts once more from a
// new listing and an empty clone. So use may run twice, and must take the
// revision from the Checkout: the ref may have moved.
func (c *Clones) Read(ctx context.Context, listing *Listing, request Request, use func(*Checkout) error) error {
	remote := listing.remote
	shared := c.hold(request.User, remote.fingerprint(), request.History)
	defer c.drop(shared)
	select {
	case shared.turn <- struct{}{}:
		defer func() { <-shared.turn }()
	case <-ctx.Done():
		return remote.explain(ctx, "waiting for another fetch of", ctx.Err())
	}

	again, err := shared.read(ctx, listing, request, use)
	if !again {
		return remote.secrets.Error(err)
	}
	if err := shared.reset(); err != nil {
		return err
	}
	if listing, err = remote.List(ctx); err != nil {
		return err
	}
	defer listing.Close()
	_, err = shared.read(ctx, listing, request, use)
	return remote.secrets.Error(err)
}

// Release says that a user is gone. A clone is deleted with its last user.
func (c *Clones) Release(user string) {
	c.mu.Lock()
	shared := c.users[user]
	delete(c.users, user)
	c.mu.Unlock()
	c.drop(shared)
}

func (c *Clones) hold(user, fingerprint string, history bool) *sharedClone {
	if history {
		fingerprint += "+history"
	}
	c.mu.Lock()
	shared := c.shared[fingerprint]
	if shared == nil {
		// Not named by the fingerprint, which would allow guessing a password.
		c.created++
		shared = &sharedClone{
			clone:       &clone{dir: filepath.Join(c.root, strconv.Itoa(c.created)), maxFetchBytes: c.maxFetchBytes, history: history},
			fingerprint: fingerprint,
			turn:        make(chan struct{}, 1),
		}
		c.shared[fingerprint] = shared
	}
	previous := c.users[user]
	c.users[user] = shared
	shared.holders += 2 // The user, and this read.
	c.mu.Unlock()
	c.drop(previous)
	return shared
}

func (c *Clones) drop(shared *sharedClone) {
	if shared == nil {
		return
	}
	c.mu.Lock()
	shared.holders--
	unused := shared.holders == 0
	if unused {
		delete(c.shared, shared.fingerprint)
	}
	c.mu.Unlock()
	if unused {
		// What cannot be removed now goes at the next start.
		_ = os.RemoveAll(shared.dir)
	}
}

// read reports whether an empty clone might do better.
func (s *sharedClone) read(ctx context.Context, listing *Listing, request Request, use func(*Checkout) error) (again bool, err error) {
	target, err := listing.Resolve(request.Ref)
	if err != nil {
		return false, err
	}
	if s.overgrown() {
		if err := s.reset(); err != nil {
			return false, err
		}
	}
	checkout := &Checkout{Target: target, ctx: ctx, submodules: request.Submodules}
	defer checkout.close()
	if err = checkout.load(s.clone, listing); err == nil {
		err = use(checkout)
	}
	hopeless := ctx.Err() != nil || errors.Is(err, ErrTooLarge) || errors.Is(err, ErrAuthentication)
	return err != nil && checkout.suspect && !hopeless, err
}
