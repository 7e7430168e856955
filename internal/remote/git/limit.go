package git

import (
	"errors"
	"fmt"
	"io"
)

// A listing of this size names about a million refs.
const maxListingBytes = 64 << 20

// ErrTooLarge is in the chain of errors that say that the remote sent more than is allowed.
var ErrTooLarge = errors.New("too large")

// limitedReader fails past its limit, where io.LimitedReader would pretend that the stream had ended.
type limitedReader struct {
	reader io.Reader
	what   string
	// flag sets the limit, if one does.
	flag        string
	limit, read int64
}

func limitListing(reader io.Reader) io.Reader {
	return &limitedReader{reader: reader, what: "the list of refs", limit: maxListingBytes}
}

func (l *limitedReader) Read(p []byte) (int, error) {
	n, err := l.reader.Read(p)
	l.read += int64(n)
	if tooLarge := l.exceeded(); tooLarge != nil {
		return 0, tooLarge
	}
	return n, err
}

func (l *limitedReader) exceeded() error {
	if l.read <= l.limit {
		return nil
	}
	err := fmt.Errorf("%s is %w: the limit is %d bytes", l.what, ErrTooLarge, l.limit)
	if l.flag != "" {
		return fmt.Errorf("%w (%s)", err, l.flag)
	}
	return err
}
