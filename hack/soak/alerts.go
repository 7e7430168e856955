package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"
)

// alert is a message to a Provider of the type generic.
type alert struct {
	InvolvedObject   struct{ Kind, Name string }
	Severity, Reason string
	Timestamp        time.Time
}

// receiveAlert is the service behind every seed's Provider.
func (r *rig) receiveAlert(_ http.ResponseWriter, request *http.Request) {
	s := r.storyOf(request.URL.Path)
	body, err := io.ReadAll(request.Body)
	if s == nil || err != nil {
		return
	}
	var a alert
	s.violated("an alert", errors.Join(json.Unmarshal(body, &a), r.checkMasked(body)))
	s.seen.add("alerts")
	s.tell("alert: %s %s of %s", a.Severity, a.Reason, a.InvolvedObject.Name)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.alerts = append(s.alerts, a)
}

// checkAlerted demands an alert about something that happened to an app since a time.
func (s *story) checkAlerted(app id, since time.Time, severity string, reasons ...string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, a := range s.alerts {
		about := id{a.InvolvedObject.Kind, a.InvolvedObject.Name}
		if about == app && a.Severity == severity && slices.Contains(reasons, a.Reason) && !a.Timestamp.Before(since.Truncate(time.Second)) {
			return nil
		}
	}
	return fmt.Errorf("no alert about %s has the severity %s and a reason among %v", app, severity, reasons)
}
