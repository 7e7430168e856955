package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"

	"fairlead.dev/internal/controller/fence"
)

// ErrMoved is in the chain of errors that say that someone else pushed first.
var ErrMoved = errors.New("someone else has pushed to the branch")

// pushConnection is one conversation with git-receive-pack.
type pushConnection interface {
	AdvertisedReferencesContext(context.Context) (*packp.AdvRefs, error)
	ReceivePack(context.Context, *packp.ReferenceUpdateRequest) (*packp.ReportStatus, error)
	Close() error
}

// CheckBranchName says whether git takes name for a branch.
func CheckBranchName(name string) error {
	if plumbing.NewBranchReferenceName(name).Validate() != nil {
		return fmt.Errorf("%q is not a valid branch name", name)
	}
	return nil
}

// Push sends the draft's commits to a branch and returns the last one's hash.
// The server moves the branch only if it still stands where the draft began, so
// no push can drop a commit. options are git's push options.
func (d *Draft) Push(ctx context.Context, branch string, options map[string]string) (plumbing.Hash, error) {
	remote := d.repository.remote
	command := &packp.Command{Name: plumbing.NewBranchReferenceName(branch), Old: d.onto, New: d.parents[0]}
	if !d.created[command.New] {
		return plumbing.ZeroHash, errors.New("there is no commit to push")
	}
	err := d.send(ctx, command, options)
	if err != nil && !errors.Is(err, ErrMoved) && !errors.Is(err, ErrAuthentication) {
		// Servers word a lost race in many ways, and an answer can get lost. The branch tells.
		if listing, listErr := remote.List(ctx); listErr == nil {
			listing.Close()
			if now, _ := listing.Branch(branch); now.Commit == command.New {
				err = nil
			} else if now.Commit != command.Old {
				err = fmt.Errorf("%w: %w", ErrMoved, err)
			}
		}
	}
	if err != nil {
		return plumbing.ZeroHash, remote.explain(ctx, "pushing to branch "+branch+" of", err)
	}
	return command.New, nil
}

func (d *Draft) send(ctx context.Context, command *packp.Command, options map[string]string) error {
	connection, err := d.repository.remote.connectToPush(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = connection.Close() }()
	refs, err := connection.AdvertisedReferencesContext(ctx)
	if err != nil {
		return err
	}
	if refs.References[command.Name.String()] != command.Old {
		return ErrMoved
	}
	request, err := newPushRequest(refs.Capabilities, options)
	if err != nil {
		return err
	}
	var pack bytes.Buffer
	if _, err := packfile.NewEncoder(&pack, d.repository.objects, false).Encode(slices.Collect(maps.Keys(d.created)), 0); err != nil {
		return err
	}
	said := &remarks{}
	request.Commands, request.Packfile, request.Progress = []*packp.Command{command}, io.NopCloser(&pack), said
	if err := fence.Check(ctx); err != nil {
		return err
	}
	report, err := connection.ReceivePack(ctx, request)
	switch {
	case report == nil && err != nil:
		return err
	case report == nil || report.UnpackStatus == "ok" && len(report.CommandStatuses) != 1:
		return errors.New("the server did not say whether it took the commit")
	case report.UnpackStatus != "ok":
		return errors.New("the server rejected the commit" + quote([]byte(report.UnpackStatus)) + quote(said.text))
	case report.CommandStatuses[0].Status != "ok":
		return errors.New("the server rejected the commit" + quote([]byte(report.CommandStatuses[0].Status)) + quote(said.text))
	}
	return nil
}

func newPushRequest(offered *capability.List, options map[string]string) (*packp.ReferenceUpdateRequest, error) {
	request := packp.NewReferenceUpdateRequest()
	wanted := []capability.Capability{capability.ReportStatus}
	if offered.Supports(capability.Sideband64k) {
		wanted = append(wanted, capability.Sideband64k)
	}
	if len(options) > 0 {
		wanted = append(wanted, capability.PushOptions)
	}
	for _, feature := range wanted {
		if !offered.Supports(feature) {
			return nil, fmt.Errorf("the server does not support %s", feature)
		}
		if err := request.Capabilities.Set(feature); err != nil {
			return nil, err
		}
	}
	for _, key := range slices.Sorted(maps.Keys(options)) {
		request.Options = append(request.Options, &packp.Option{Key: key, Value: options[key]})
	}
	return request, nil
}

// remarks keeps what the server's hooks print, up to just past what quote takes.
type remarks struct{ text []byte }

func (r *remarks) Write(p []byte) (int, error) {
	r.text = append(r.text, p[:min(len(p), maxExplanation+1-len(r.text))]...)
	return len(p), nil
}
