package health

import "fairlead.dev/internal/manifest"

// Version returns the resourceVersion at which an object was last read or written, or "".
func (m *Monitor) Version(id manifest.ID) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if e := m.entries[id]; e != nil {
		return e.version
	}
	return ""
}
