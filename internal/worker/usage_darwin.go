package worker

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"time"
)

// checkInterval is long because each check starts a program. No pod's limit is at stake on macOS.
const checkInterval = 100 * time.Millisecond

func executable() (string, error) { return os.Executable() }

// usage asks ps, since macOS tells these figures only through a C library.
func usage(pid int) (memory int64, processorTime time.Duration, err error) {
	ps := exec.Command("/bin/ps", "-o", "rss=", "-o", "time=", "-p", strconv.Itoa(pid))
	ps.Env = []string{"LC_ALL=C"}
	text, err := ps.Output()
	if err != nil {
		return 0, 0, err
	}
	var kibibytes, minutes int64
	var seconds float64
	_, err = fmt.Sscanf(string(text), "%d %d:%f", &kibibytes, &minutes, &seconds)
	return kibibytes << 10, time.Duration(minutes)*time.Minute + time.Duration(seconds*float64(time.Second)), err
}
