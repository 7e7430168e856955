package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

const sampleInterval = 500 * time.Millisecond

// readWorkers returns a file in /proc for each worker of a controller. One can end at any moment, so a missing file is no error.
func readWorkers(pid int, file string) (texts []string) {
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		stat, _ := os.ReadFile(folder + "/stat")
		var state string
		var parent int
		// A worker is started as /proc/self/exe. Until then it shows the memory of its parent.
		_, fields, _ := strings.Cut(string(stat), " (exe) ")
		if _, err := fmt.Sscan(fields, &state, &parent); err != nil || parent != pid {
			continue
		}
		if text, err := os.ReadFile(folder + "/" + file); err == nil {
			texts = append(texts, string(text))
		}
	}
	return texts
}

// sampleWorkers keeps the highest sum of the peaks of a controller's living workers, in KiB, until the
// controller ends. It leaves out the pages of the program file, which they share with the controller.
func sampleWorkers(pid int) *atomic.Int64 {
	highest := &atomic.Int64{}
	go func() {
		for ; ; time.Sleep(sampleInterval) {
			if _, err := os.Stat(fmt.Sprintf("/proc/%d", pid)); err != nil {
				return
			}
			var sum int64
			for _, status := range readWorkers(pid, "status") {
				if match := memoryUse.FindStringSubmatch(status); match != nil {
					peak, _ := strconv.ParseInt(match[1], 10, 64)
					mapped, _ := strconv.ParseInt(match[2], 10, 64)
					sum += peak - mapped
				}
			}
			highest.Store(max(highest.Load(), sum))
		}
	}()
	return highest
}
