package worker

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"
)

// checkInterval lets a worker fill some tens of MiB unseen.
const checkInterval = 5 * time.Millisecond

// executable is this very binary, even if its file has been replaced.
func executable() (string, error) { return "/proc/self/exe", nil }

// usage leaves out the pages of the binary, which all workers share and the kernel can drop.
func usage(pid int) (memory int64, processorTime time.Duration, err error) {
	const tick = 10 * time.Millisecond
	resident, shared, memoryErr := twoNumbers(fmt.Sprintf("/proc/%d/statm", pid), 1)
	user, system, timeErr := twoNumbers(fmt.Sprintf("/proc/%d/stat", pid), 11)
	return (resident - shared) * int64(os.Getpagesize()), time.Duration(user+system) * tick, errors.Join(memoryErr, timeErr)
}

// twoNumbers reads a field and the next. Fields count from 0, after the command's name if the file has one.
func twoNumbers(file string, field int) (first, second int64, err error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return 0, 0, err
	}
	fields := bytes.Fields(text[bytes.LastIndexByte(text, ')')+1:])
	if len(fields) < field+2 {
		return 0, 0, fmt.Errorf("%s is too short", file)
	}
	first, firstErr := strconv.ParseInt(string(fields[field]), 10, 64)
	second, secondErr := strconv.ParseInt(string(fields[field+1]), 10, 64)
	return first, second, errors.Join(firstErr, secondErr)
}
