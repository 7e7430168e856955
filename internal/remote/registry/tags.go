package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/Masterminds/semver/v3"
)

const (
	// ECR refuses a larger page.
	tagsPerPage = "1000"
	// These end a listing that would not end by itself.
	maxListingBytes = 64 << 20
	maxPages        = 20_000
)

var (
	tagForm  = regexp.MustCompile(`^\w[\w.-]{0,127}$`)
	nextLink = regexp.MustCompile(`<([^>]*)>[^<]*\brel="?next\b`)
)

// Tags calls visit for each tag, keeping none of them. After an error, what was
// visited is only a part.
func (r *Repository) Tags(ctx context.Context, visit func(tag string)) error {
	first := r.url("tags", "list")
	first.RawQuery = "n=" + tagsPerPage
	err := r.pages(ctx, first, "", func(page io.Reader) error { return readTags(json.NewDecoder(page), visit) })
	if err != nil {
		return fmt.Errorf("listing the tags of %s: %w", r, err)
	}
	return nil
}

// pages follows Link headers from the page next on.
func (r *Repository) pages(ctx context.Context, next *url.URL, accept string, read func(io.Reader) error) error {
	budget := &io.LimitedReader{N: maxListingBytes}
	for seen := map[string]bool{}; next != nil; {
		if seen[next.String()] || len(seen) == maxPages {
			return errors.New("the registry's pages do not end")
		}
		seen[next.String()] = true
		err := r.fetch(ctx, http.MethodGet, next, accept, func(response *http.Response) (err error) {
			budget.R = response.Body
			if err = read(budget); budget.N <= 0 {
				return fmt.Errorf("the listing is larger than %d bytes", maxListingBytes)
			} else if err != nil {
				return fmt.Errorf("reading the listing: %w", err)
			}
			// A connection is used again only if its answer was read to the end.
			_, _ = io.Copy(io.Discard, budget)
			next, err = nextPage(response)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func nextPage(response *http.Response) (*url.URL, error) {
	link := nextLink.FindStringSubmatch(strings.Join(response.Header.Values("Link"), ","))
	if link == nil {
		return nil, nil
	}
	next, err := response.Request.URL.Parse(link[1])
	if err != nil || next.Hostname() != response.Request.URL.Hostname() {
		return nil, errors.New("the link to the next page leaves the registry")
	}
	return next, nil
}

func readTags(page *json.Decoder, visit func(string)) error {
	if open, err := page.Token(); err != nil || open != json.Delim('{') {
		return cmp.Or(err, errors.New("it is not a JSON object"))
	}
	for page.More() {
		key, err := page.Token()
		if err == nil && key == "tags" {
			err = readTagList(page, visit)
		} else if err == nil {
			err = page.Decode(new(json.RawMessage))
		}
		if err != nil {
			return err
		}
	}
	_, err := page.Token()
	return err
}

func readTagList(page *json.Decoder, visit func(string)) error {
	// An empty repository has null.
	if open, err := page.Token(); err != nil || open == nil {
		return err
	} else if open != json.Delim('[') {
		return errors.New("tags is not a list")
	}
	for page.More() {
		var tag string
		if err := page.Decode(&tag); err != nil {
			return err
		}
		if tagForm.MatchString(tag) {
			visit(tag)
		}
	}
	_, err := page.Token()
	return err
}

// VersionOf reads a tag as a version of three numbers, with or without a v. A
// tag cannot hold a +, so Helm writes _ in its place. It returns nil for any other tag.
func VersionOf(tag string) *semver.Version {
	version, err := semver.StrictNewVersion(strings.ReplaceAll(strings.TrimPrefix(tag, "v"), "_", "+"))
	if err != nil {
		return nil
	}
	return version
}

// HighestTag returns the tag with the highest version in a range, of those that
// match the regular expression filter. Among equal versions the last in byte order wins.
func (r *Repository) HighestTag(ctx context.Context, versionRange, filter string) (string, error) {
	wanted, err := semver.NewConstraint(versionRange)
	if err != nil {
		return "", invalid("%q is not a version range: %v", versionRange, err)
	}
	pattern, err := regexp.Compile(filter)
	if err != nil {
		return "", invalid("the filter %q is not a regular expression: %v", filter, err)
	}
	var best string
	var highest *semver.Version
	err = r.Tags(ctx, func(tag string) {
		version := VersionOf(tag)
		if version == nil || highest != nil && cmp.Or(version.Compare(highest), strings.Compare(tag, best)) <= 0 {
			return
		}
		if pattern.MatchString(tag) && wanted.Check(version) {
			best, highest = tag, version
		}
	})
	switch {
	case err != nil:
		return "", err
	case best == "" && filter != "":
		return "", markedError{fmt.Errorf("no tag of %s that matches %q is a version in the range %q", r, filter, versionRange), ErrNotFound}
	case best == "":
		return "", markedError{fmt.Errorf("no tag of %s is a version in the range %q", r, versionRange), ErrNotFound}
	}
	return best, nil
}
