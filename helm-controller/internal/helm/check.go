package helm

// Check renders build as the revision after one that another job is still rolling out, and returns it in the Outcome.
// Helm's actions refuse to run meanwhile, even as a trial.
func Check(build Build, follows int) Work {
	return func(s *session) error {
		source, err := build.Open(s.ctx)
		if err == nil && follows > 0 {
			err = s.checkChartName(source.Name())
		}
		if err == nil {
			err = s.render(source, build.Values, follows)
		}
		if err != nil {
			return err
		}
		release, err := summarize(s.ctx, s.Connection.Target, s.rendering.Release, s.compatibility)
		if err == nil {
			release.Conceal(s.Secrets)
			s.outcome.Proposal = &Proposal{Release: release}
		}
		return err
	}
}
