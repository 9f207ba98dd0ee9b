package floor

import "slices"

func (in Announce) apply(f *Floor) { f.announcements = append(f.announcements, in) }

// Owes reports whether an announcement is being said, or waits to be.
func (f *Floor) Owes(id string) bool {
	return f.speech != nil && f.speech.subject == id || slices.ContainsFunc(f.announcements, func(a Announce) bool { return a.ID == id })
}

func (Prod) apply(f *Floor) { f.followUpOwed = true }

func (Silence) apply(f *Floor) {
	s := f.speech
	if s == nil || !s.sounded || s.purpose == Notice || f.closing() {
		return
	}
	if s.pausedBy != nil {
		f.bargeIn()
		return
	}
	f.unheeded = f.unheeded || s.tools && !s.ended && !s.called
	f.cancel(s)
	f.cutShort(s)
	f.leaving = nil
	f.offTopic = false
}

func (f *Floor) grantAnnouncement() {
	a := f.announcements[0]
	f.announcements = f.announcements[1:]
	f.dropHeld()
	f.begin(Respond{Purpose: Announcement, Subject: a.ID, Firm: a.Firm})
}
