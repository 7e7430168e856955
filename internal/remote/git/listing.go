package git

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/transport"
)

// Listing is a remote's refs at one moment. It keeps the connection open, so
// that a fetch needs no second listing.
type Listing struct {
	remote     *Remote
	connection connection
	refs       *packp.AdvRefs
}

// List asks the remote for its refs. The Listing can be used until ctx ends,
// and must be closed.
func (r *Remote) List(ctx context.Context) (*Listing, error) {
	connection, err := r.connect(ctx)
	if err != nil {
		return nil, r.explain(ctx, "listing", err)
	}
	refs, err := connection.AdvertisedReferencesContext(ctx)
	if err != nil {
		_ = connection.Close()
		return nil, r.explain(ctx, "listing", err)
	}
	return &Listing{remote: r, connection: connection, refs: refs}, nil
}

// Close ends the connection.
func (l *Listing) Close() {
	_ = l.connection.Close()
}

// explain words a failed network call for people, without credentials.
func (r *Remote) explain(ctx context.Context, action string, err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		err = fmt.Errorf("timed out: %w", ctx.Err())
	case ctx.Err() != nil:
		err = ctx.Err()
	case errors.Is(err, transport.ErrEmptyRemoteRepository):
		err = errors.New("the repository is empty: it has no commits")
	case action == "listing" && errors.Is(err, pktline.ErrInvalidPktLen):
		err = errors.New("the answer is not a git server's; it may be a web page or a login form")
	}
	return r.secrets.Error(fmt.Errorf("%s %s: %w", action, r, err))
}
