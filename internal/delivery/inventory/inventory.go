// Package inventory reads and writes status.inventory, the record of which
// objects an owner answers for.
package inventory

import (
	"cmp"
	"slices"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/redact"
)

// Entry is what is recorded beside an object's identity.
type Entry struct {
	Version string
	// Keep says that the object must never be pruned.
	Keep bool
	// Digest identifies the manifest that was last applied, or is empty.
	Digest string
	// Job says what the absence of a Job means.
	Job JobState
}

// JobState is how far a Job was seen to get.
type JobState int

const (
	// JobComplete is also the state of every other kind, and of a Job that was gone before its state was recorded.
	JobComplete JobState = iota
	// JobIncomplete is a Job that was created, and has not been seen to complete.
	JobIncomplete
	// JobFailed is a Job with a TTL that was seen to fail.
	JobFailed
)

// Set is a decoded inventory.
type Set map[manifest.ID]Entry

// Decode reads a stored inventory, which may be nil.
func Decode(stored *core.Inventory) (Set, error) {
	if stored == nil {
		return Set{}, nil
	}
	set := make(Set, len(stored.Entries))
	for _, entry := range stored.Entries {
		id, err := manifest.ParseID(entry.ID)
		if err != nil {
			return nil, err
		}
		decoded := Entry{Version: entry.Version, Keep: entry.Keep, Digest: entry.Digest}
		if entry.Failed {
			decoded.Job = JobFailed
		} else if entry.Incomplete {
			decoded.Job = JobIncomplete
		}
		set[id] = decoded
	}
	return set, nil
}

// Encode reverses Decode.
func (s Set) Encode() *core.Inventory {
	entries := make([]core.InventoryEntry, 0, len(s))
	for id, entry := range s {
		entries = append(entries, core.InventoryEntry{
			ID: id.Encode(), Version: entry.Version, Keep: entry.Keep, Digest: entry.Digest,
			Incomplete: entry.Job == JobIncomplete, Failed: entry.Job == JobFailed,
		})
	}
	slices.SortFunc(entries, func(a, b core.InventoryEntry) int { return cmp.Compare(a.ID, b.ID) })
	return &core.Inventory{Entries: entries}
}

// EncodeFor is like Encode, and also records which cluster the objects are in, and which of their names are secret.
func (s Set) EncodeFor(cluster core.ClusterIdentity, secretNames *redact.Set) *core.Inventory {
	stored := s.Encode()
	if stored.SecretNames = secretNames.Values(); len(stored.SecretNames) > 0 {
		// A name that the server has refused is in no entry, and must not be stored.
		recorded := map[string]bool{}
		for id := range s {
			recorded[id.Name], recorded[id.Namespace] = true, true
		}
		stored.SecretNames = slices.DeleteFunc(stored.SecretNames, func(name string) bool { return !recorded[name] })
		slices.Sort(stored.SecretNames)
	}
	if cluster != (core.ClusterIdentity{}) {
		stored.Cluster = &cluster
	}
	return stored
}

// ClusterOf returns the cluster that EncodeFor has recorded.
func ClusterOf(stored *core.Inventory) core.ClusterIdentity {
	if stored == nil || stored.Cluster == nil {
		return core.ClusterIdentity{}
	}
	return *stored.Cluster
}

// Intend records an object that is about to be written, and takes nothing from
// an entry that is there. It reports whether s must be saved before the write.
func (s Set) Intend(id manifest.ID, intended Entry) bool {
	entry, found := s[id]
	mustSave := !found || intended.Keep && !entry.Keep
	entry.Version, entry.Keep = intended.Version, entry.Keep || intended.Keep
	s[id] = entry
	return mustSave
}

// RecordJobs sets the state of those Jobs that have an entry, and reports whether that has changed s.
func (s Set) RecordJobs(states map[manifest.ID]JobState) (changed bool) {
	for id, state := range states {
		if entry, found := s[id]; found && entry.Job != state {
			entry.Job, changed = state, true
			s[id] = entry
		}
	}
	return changed
}

// Has reports whether an object is on record.
func (s Set) Has(id manifest.ID) bool {
	_, found := s[id]
	return found
}

// Without returns the entries of s that other lacks.
func (s Set) Without(other Set) Set {
	rest := Set{}
	for id, entry := range s {
		if _, found := other[id]; !found {
			rest[id] = entry
		}
	}
	return rest
}

// IDs returns the objects in a fixed order.
func (s Set) IDs() []manifest.ID {
	ids := make([]manifest.ID, 0, len(s))
	for id := range s {
		ids = append(ids, id)
	}
	slices.SortFunc(ids, manifest.ID.Compare)
	return ids
}
