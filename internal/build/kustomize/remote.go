package kustomize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"fairlead.dev/internal/limits"
	"fairlead.dev/internal/text/yamlfile"
)

const includeHint = "make it a GitRepository, add that to the include list of this source's GitRepository, and use the local path"

// RemoteLimits bound the files that one build fetches by URL.
type RemoteLimits struct {
	// Timeout is for each file. The default is --remote-file-timeout.
	Timeout time.Duration
	// MaxBytes is for all files together. The default is --max-remote-file-bytes.
	MaxBytes int64
}

var (
	httpAddress = regexp.MustCompile(`(?i)^https?:`)
	// gitAddress matches at least all else that kustomize would run git for.
	gitAddress = regexp.MustCompile(`(?i)^(git::|[a-z+]+://|[a-z][a-z0-9-]*@|g[iİ]thub\.com[/:])`)

	filePath       = regexp.MustCompile(`(?i)\.(ya?ml|json|env|txt|properties)$|/raw(/|$)|/releases/`)
	repositoryPath = regexp.MustCompile(`\.git(/|$)|//|/_git/`)
	forgeHost      = regexp.MustCompile(`(?i)^(github\.com|gitlab\.com|bitbucket\.org)$`)
	credentials    = regexp.MustCompile(`//.*@|[?#].*`)
)

func isURL(reference string) bool { return httpAddress.MatchString(reference) }

// isRemoteBase tells a repository's URL from a file's. It only picks the
// message: kustomize sees neither.
func isRemoteBase(reference string) bool {
	address, err := url.Parse(reference)
	if err != nil || filePath.MatchString(address.Path) {
		return false
	}
	return address.Query().Has("ref") || repositoryPath.MatchString(address.Path) || forgeHost.MatchString(address.Host)
}

// local spells a path so that kustomize cannot take it for an address.
func local(reference string) string {
	if isURL(reference) || gitAddress.MatchString(reference) {
		return "./" + reference
	}
	return reference
}

// displayURL drops the user and the query, either of which can hold a token.
func displayURL(address string) string {
	return credentials.ReplaceAllStringFunc(address, func(part string) string {
		if part[0] == '/' {
			return "//"
		}
		return ""
	})
}

func remoteBaseError(reference string) error {
	return fmt.Errorf("%s is a remote git base, which is not supported: %s", displayURL(reference), includeHint)
}

// withRemoteHint is for a URL that gives no manifests, as a repository's does.
func withRemoteHint(in input, err error) error {
	if err == nil || in.url == "" {
		return err
	}
	if located := new(yamlfile.Error); errors.As(err, &located) {
		return &yamlfile.Error{Path: located.Path, Line: located.Line, Err: withRemoteHint(in, located.Err)}
	}
	return fmt.Errorf("%w (if it is a git repository, %s)", err, includeHint)
}

func (h *host) fetch(in input) ([]byte, error) {
	if h.Remote == nil {
		return nil, withRemoteHint(in, fmt.Errorf("%s is a remote file: commit a copy, or run with --allow-remote-files", in.name))
	}
	if content, known := h.fetched[in.url]; known {
		return content, nil
	}
	var content []byte
	err := limits.RemoteFileTimeout.Within(h.ctx, h.Remote.Timeout, func(ctx context.Context) (err error) {
		content, err = h.download(ctx, in)
		if failure := new(url.Error); errors.As(err, &failure) {
			// It repeats the URL, with its query.
			return failure.Err
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("fetching %s: %w", in.name, err)
	}
	h.fetched[in.url] = content
	return content, nil
}

func (h *host) download(ctx context.Context, in input) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, in.url, nil)
	if err != nil {
		// The cause can quote part of a password.
		return nil, errors.New("it is not a valid URL")
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, withRemoteHint(in, fmt.Errorf("the server answered %s", response.Status))
	}
	limit := cmp.Or(h.Remote.MaxBytes, limits.RemoteFileBytes.Get())
	content, err := io.ReadAll(io.LimitReader(response.Body, limit-h.remoteBytes+1))
	if h.remoteBytes += int64(len(content)); h.remoteBytes > limit {
		return nil, fmt.Errorf("the build's remote files are larger than %d bytes (%s)", limit, limits.RemoteFileBytes.Flag())
	}
	return content, err
}
