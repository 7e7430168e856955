package bucket

import (
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/minio/minio-go/v7"

	"fairlead.dev/internal/errclass"
	"fairlead.dev/internal/redact"
	"fairlead.dev/source-controller/internal/filetree"
)

const (
	// A page has a thousand keys of at most a kilobyte each.
	maxPageBytes = 16 << 20
	// A longer explanation is left out, since cutting it could leave half a credential that masking would miss.
	maxExplanation = 512
	maxKeyBytes    = 64 << 20
)

// remote is a bucket on its server.
type remote struct {
	client  *minio.Core
	bucket  string
	secrets *redact.Set
}

// object is what a listing says of one key.
type object struct {
	key, etag string
	size      int64
	// modified stands in for an etag that the server does not give.
	modified int64
}

func objectOf(info minio.ObjectInfo) object {
	found := object{key: info.Key, etag: info.ETag, size: info.Size}
	if found.etag == "" {
		found.modified = info.LastModified.UnixMilli()
	}
	return found
}

func (o object) version() string {
	return o.etag + "/" + strconv.FormatInt(o.size, 10) + "/" + strconv.FormatInt(o.modified, 10)
}

// listing holds objects by their names in the artifact.
type listing map[string]object

// list returns every object below the prefix, or an error.
func (r *remote) list(ctx context.Context, prefix string, maxObjects int) (listing, error) {
	objects, keyBytes := listing{}, 0
	for info := range r.client.ListObjectsIter(ctx, r.bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true, FetchOwner: new(false)}) {
		if info.Err != nil {
			return nil, r.failure("listing the bucket "+r.bucket, info.Err)
		}
		if keyBytes += len(info.Key) + len(info.ETag); keyBytes > maxKeyBytes || len(objects) == maxObjects {
			return nil, fmt.Errorf("the bucket passes %d objects (see --max-artifact-files) or %d bytes of keys, ignored ones included; set a prefix", maxObjects, maxKeyBytes)
		}
		if err := objects.add(objectOf(info)); err != nil {
			return nil, err
		}
	}
	// The client ends a listing in silence when its time is up.
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("listing the bucket %s: %w", r.bucket, err)
	}
	if strings.HasPrefix(sourceignore.IgnoreFile, prefix) {
		return objects, nil
	}
	return objects, r.addRootIgnoreFile(ctx, objects)
}

func (l listing) add(found object) error {
	// Consoles write such keys to stand for folders.
	if strings.HasSuffix(found.key, "/") {
		return nil
	}
	name, err := filetree.Clean(found.key)
	if err != nil {
		return err
	}
	if other, taken := l[name]; taken && other.key == found.key {
		return fmt.Errorf("the server lists the key %.200q twice", found.key)
	} else if taken {
		return fmt.Errorf("the keys %.200q and %.200q name the same file", other.key, found.key)
	}
	l[name] = found
	return nil
}

// addRootIgnoreFile accepts a refusal, since credentials are often limited to the prefix.
func (r *remote) addRootIgnoreFile(ctx context.Context, objects listing) error {
	info, err := r.client.StatObject(ctx, r.bucket, sourceignore.IgnoreFile, minio.StatObjectOptions{})
	if answer, ok := errors.AsType[minio.ErrorResponse](err); ok && (answer.StatusCode == http.StatusNotFound || answer.StatusCode == http.StatusForbidden) {
		return nil
	} else if err != nil {
		return r.failure("looking for "+sourceignore.IgnoreFile, err)
	}
	return objects.add(objectOf(info))
}

// download fails if the object is no longer the one that was listed.
func (r *remote) download(ctx context.Context, spool *filetree.Spool, wanted object) (filetree.File, error) {
	doing := fmt.Sprintf("downloading %.200q", wanted.key)
	content, info, _, err := r.client.GetObject(ctx, r.bucket, wanted.key, minio.GetObjectOptions{})
	if err != nil {
		return filetree.File{}, r.failure(doing, err)
	}
	defer func() { _ = content.Close() }()
	if wanted.etag != "" && info.ETag != "" && info.ETag != wanted.etag {
		return filetree.File{}, r.failure(doing, errors.New("it has changed since it was listed"))
	}
	file, err := spool.Copy(wanted.size, content)
	return file, r.failure(doing, err)
}

func (r *remote) failure(doing string, err error) error {
	if err == nil {
		return nil
	}
	reason := operationFailedReason
	if answer, ok := errors.AsType[minio.ErrorResponse](err); ok && answer.StatusCode != 0 {
		text := fmt.Sprintf("the server answered %d %.100s", answer.StatusCode, cmp.Or(answer.Code, http.StatusText(answer.StatusCode)))
		if answer.Message != "" && len(answer.Message) <= maxExplanation {
			text += ": " + answer.Message
		}
		if err = errors.New(text); answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden {
			reason = authenticationFailedReason
		}
	} else if errors.Is(err, http.ErrSchemeMismatch) {
		err = errors.New("plain HTTP is refused unless the spec has insecure: true")
	} else if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	return errclass.Retry(reason, r.secrets.Error(fmt.Errorf("%s: %w", doing, err)))
}

// listingGuard refuses a page that is no listing. The client would take any
// well-formed answer, such as a proxy's web page, for the end of the bucket.
type listingGuard struct{ next http.RoundTripper }

func (g listingGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := g.next.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusOK || !request.URL.Query().Has("list-type") {
		return response, err
	}
	page, err := io.ReadAll(io.LimitReader(response.Body, maxPageBytes))
	if err = errors.Join(err, response.Body.Close()); err != nil {
		return nil, err
	}
	if rootElement(page) != "ListBucketResult" {
		return nil, errors.New("the server's answer is not a listing")
	}
	response.Body = io.NopCloser(bytes.NewReader(page))
	return response, nil
}

func rootElement(document []byte) string {
	for tokens := xml.NewDecoder(bytes.NewReader(document)); ; {
		token, err := tokens.Token()
		if err != nil {
			return ""
		}
		if start, ok := token.(xml.StartElement); ok {
			return start.Name.Local
		}
	}
}
