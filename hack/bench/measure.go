package main

import (
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"fairlead.dev/internal/testing/localcluster"
)

const (
	// quiet is how long the controllers must send nothing before a step counts as over.
	quiet = 2 * time.Second
	// ticksPerSecond is the unit of the times in /proc.
	ticksPerSecond = 100
)

// step is one measured stretch of a workload.
type step struct {
	*rig
	name      string
	started   time.Time
	cpuBefore map[string]float64
}

func (r *rig) begin(name string) step {
	r.settle()
	r.profile(name, "profile?seconds=3", "cpu")
	return step{rig: r, name: name, cpuBefore: r.cpuSeconds(), started: time.Now()}
}

func (r *rig) record(name string, unit unit, value float64) {
	if r.err == nil {
		log.Printf("%s: %s", name, unit.format(value))
		r.results.add(row{name, unit}, r.engine.name, value)
	}
}

func (s step) took(until time.Time) { s.record(s.name, seconds, until.Sub(s.started).Seconds()) }

// end waits for the step's last requests, and records how many there were.
func (s step) end() (counted []localcluster.Request) {
	byKind := map[string]int{}
	for _, request := range s.settle() {
		if request.Time.After(s.started) {
			counted = append(counted, request)
			byKind[request.Verb+" "+strings.TrimSuffix(request.Resource+"/"+request.Subresource, "/")]++
		}
	}
	s.record(s.name, requests, float64(len(counted)))
	log.Printf("  %v\n  CPU seconds: %v", byKind, s.cpuUsed())
	return counted
}

// settle returns the requests that count, once they have stopped or come no faster than an interval brings them.
func (r *rig) settle() (counted []localcluster.Request) {
	for deadline := time.Now().Add(5 * quiet); r.err == nil; time.Sleep(quiet / 4) {
		all, err := r.cluster.Requests()
		r.fail(err)
		counted = slices.DeleteFunc(all, func(request localcluster.Request) bool {
			return request.User != controllerUser || request.Verb == "watch" || request.Resource == "leases"
		})
		if len(counted) == 0 || time.Since(counted[len(counted)-1].Time) > quiet || time.Now().After(deadline) {
			break
		}
	}
	return counted
}

func (r *rig) readProc(controller *localcluster.Controller, file string) string {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", controller.PID(), file))
	if err != nil {
		r.fail(fmt.Errorf("memory and CPU time are read from Linux's /proc: %w", err))
	}
	return string(text)
}

func (r *rig) number(text string) float64 {
	value, err := strconv.ParseFloat(text, 64)
	r.fail(err)
	return value
}

// cpuSeconds counts each controller with its workers. The kernel adds those that have ended to the controller.
func (r *rig) cpuSeconds() map[string]float64 {
	const userTime, childrensSystemTime = 11, 14
	used := map[string]float64{}
	for name, controller := range r.controllers {
		for _, stat := range append(readWorkers(controller.PID(), "stat"), r.readProc(controller, "stat")) {
			if _, fields, _ := strings.Cut(stat, ") "); r.err == nil {
				for _, ticks := range strings.Fields(fields)[userTime : childrensSystemTime+1] {
					used[name] += r.number(ticks) / ticksPerSecond
				}
			}
		}
	}
	return used
}

func (s step) cpuUsed() map[string]float32 {
	used := map[string]float32{}
	for name, total := range s.cpuSeconds() {
		used[name] = float32(total - s.cpuBefore[name])
	}
	return used
}

func (s step) totalCPU() (total float64) {
	for _, seconds := range s.cpuUsed() {
		total += float64(seconds)
	}
	return total
}

var memoryUse = regexp.MustCompile(`(?s)VmHWM:\s*(\d+) kB.*RssFile:\s*(\d+) kB`)

// recordMemory adds up the peaks of resident memory of the controllers and their workers.
func (r *rig) recordMemory(name string) {
	var total float64
	for _, program := range slices.Sorted(maps.Keys(r.controllers)) {
		if match := memoryUse.FindStringSubmatch(r.readProc(r.controllers[program], "status")); match != nil {
			peak, mapped := r.number(match[1])/1024, r.number(match[2])/1024
			workers := float64(r.workerPeaks[program].Load()) / 1024
			total += peak + workers
			log.Printf("  %s: %s, of which %s are pages of its program file, and %s more in workers",
				program, mebibytes.format(peak), mebibytes.format(mapped), mebibytes.format(workers))
		}
	}
	r.record(name, mebibytes, total)
	<-r.profile(name, "heap?gc=1", "heap")
}

var notForFileNames = regexp.MustCompile(`\W+`)

// profile saves a profile of each controller, if that was asked for. The channel is closed when all are there.
func (r *rig) profile(name, query, ending string) <-chan struct{} {
	done, saved := make(chan struct{}), make(chan error)
	for program, address := range r.profileURLs {
		go func() {
			saved <- download(address+query, filepath.Join(r.profiles, notForFileNames.ReplaceAllString(name, "-")+"."+program+"."+ending))
		}()
	}
	go func(count int) {
		defer close(done)
		for range count {
			if err := <-saved; err != nil {
				log.Printf("  no profile of %s: %v", name, err)
			}
		}
	}(len(r.profileURLs))
	return done
}

func download(address, file string) error {
	response, err := http.Get(address)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %w", response.Status, err)
	}
	return os.WriteFile(file, content, 0o600)
}
