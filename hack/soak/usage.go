package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
)

// What a controller at rest may hold more than after its first round: idle connections, and caches that fill up.
const (
	spareGoroutines = 25
	spareHeapBytes  = 6 << 20
)

type usage struct{ goroutines, heapBytes int }

// checkUsage runs when every seed is gone. The first call, with no baseline, returns the baseline.
func (r *rig) checkUsage(baseline map[string]usage) (map[string]usage, error) {
	now := map[string]usage{}
	err := r.await(func() error {
		problems := []error{r.checkStorageIsEmpty()}
		for name, controller := range r.controllers {
			used, err := controller.usage()
			if before, known := baseline[name]; known && (used.goroutines > before.goroutines+spareGoroutines || used.heapBytes > before.heapBytes+spareHeapBytes) {
				err = fmt.Errorf("%s has grown from %s to %s", name, before, used)
			}
			now[name], problems = used, append(problems, err)
		}
		return errors.Join(problems...)
	})
	for _, name := range slices.Sorted(maps.Keys(now)) {
		log.Printf("  %s: %s", name, now[name])
	}
	if baseline == nil {
		return now, err
	}
	return baseline, err
}

func (u usage) String() string {
	return fmt.Sprintf("%d goroutines and %.1f MiB of heap", u.goroutines, float64(u.heapBytes)/(1<<20))
}

// checkStorageIsEmpty also finds what killed controllers left, since the folders are those of all rounds.
func (r *rig) checkStorageIsEmpty() error {
	return filepath.WalkDir(r.storage(), func(name string, entry fs.DirEntry, err error) error {
		// The charts of Helm repositories stay for an hour after their last use.
		if name == r.storage("sources", "download", "shared") {
			return fs.SkipDir
		}
		if err == nil && !entry.IsDir() {
			err = fmt.Errorf("no source is left, but %s is", name)
		}
		return err
	})
}

var (
	goroutineCount = regexp.MustCompile(`goroutine profile: total (\d+)`)
	liveHeap       = regexp.MustCompile(`# HeapAlloc = (\d+)`)
)

func (s *supervisor) usage() (usage, error) {
	controller := s.ready.Load()
	if controller == nil {
		return usage{}, fmt.Errorf("%s is not running", s.options.Program)
	}
	goroutines, countErr := readFigure(controller.profileURL+"goroutine?debug=1", goroutineCount)
	heap, heapErr := readFigure(controller.profileURL+"heap?debug=1&gc=1", liveHeap)
	return usage{goroutines, heap}, errors.Join(countErr, heapErr)
}

func readFigure(address string, figure *regexp.Regexp) (int, error) {
	response, err := http.Get(address)
	if err != nil {
		return 0, err
	}
	text, err := io.ReadAll(response.Body)
	if err = errors.Join(err, response.Body.Close()); err != nil {
		return 0, err
	}
	match := figure.FindSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("%s has nothing like %s", address, figure)
	}
	return strconv.Atoi(string(match[1]))
}
