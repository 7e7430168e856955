package helm

import "fairlead.dev/internal/build/helmchart"

// Check renders build as the revision after one that another job is still rolling out, and returns it in the Outcome.
// Helm's actions refuse to run meanwhile, even as a trial.
func Check(build Build, follows int) Work {
	return func(s *session) error {
		source, err := build.Open(s.ctx)
		if err == nil && follows > 0 {
			err = s.checkChartName(source.Name())
		}
		if err != nil {
			return err
		}
		return s.renderOnly(build, source, follows)
	}
}

// List renders build as the next revision, whatever stands in the way of releasing it, and returns it in the Outcome.
func List(build Build) Work {
	return func(s *session) error {
		source, err := build.Open(s.ctx)
		if err != nil {
			return err
		}
		follows := 0
		if s.Stored.Exists() {
			follows = s.Stored.Revisions[0].Version
		}
		return s.renderOnly(build, source, follows)
	}
}

func (s *session) renderOnly(build Build, source helmchart.Source, follows int) error {
	if err := s.render(build, source, follows); err != nil {
		return err
	}
	release, err := summarize(s.ctx, s.Connection.Target, s.rendering.Release, s.compatibility)
	if err == nil {
		release.Conceal(s.Secrets)
		s.outcome.Proposal = &Proposal{Release: release}
	}
	return err
}
