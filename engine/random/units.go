package random

// units hands out a stream's numbers in [0, 1) one at a time, to a sampler that can't tell how many it needs.
// It tempers a stretch of the state at once, and takes from the stream only the words that were used.
type units struct {
	stream *Stream
	loops  Loops
	// words[used:ready] are the stream's next ones.
	words       [stretchWords]uint32
	used, ready int
}

const stretchWords = 128

// lockUnits holds the generator until unlockUnits.
func (g *Generator) lockUnits(loops Loops) *units { return &units{stream: g.Lock(), loops: loops} }

func (g *Generator) unlockUnits(u *units) {
	u.settle()
	g.Unlock()
}

func (u *units) settle() {
	u.stream.next, u.stream.remaining = u.stream.next+u.used, u.stream.remaining-u.used
	u.used, u.ready = 0, 0
}

func (u *units) next() float64 {
	if u.used+2 > u.ready {
		return u.refill()
	}
	u.used += 2
	return Unit64(u.words[u.used-2], u.words[u.used-1])
}

// refill draws one number, which may renew the state, and readies the words after it.
func (u *units) refill() float64 {
	u.settle()
	s := u.stream
	s.FillBy(u.loops, u.words[:2])
	drawn := Unit64(u.words[0], u.words[1])
	if u.ready = min(stretchWords, s.remaining); u.ready > 0 {
		u.loops.Temper(u.ready, &u.words[0], &s.state[s.next:][:u.ready][0])
	}
	return drawn
}
