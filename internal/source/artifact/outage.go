package artifact

import (
	"errors"
	"time"
)

// OutageRetry is the longest that a consumer pauses after an outage. Its end
// changes no status, so no watch tells of it.
const OutageRetry = 5 * time.Second

// outage marks the failure of a server, as opposed to a fault in an artifact.
type outage struct{ error }

func (o outage) Unwrap() error { return o.error }

// IsOutage reports whether a download failed because the server is away, or its file is missing or damaged.
func IsOutage(err error) bool {
	_, marked := errors.AsType[outage](err)
	return marked
}
