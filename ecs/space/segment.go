package space

import "math"

// A Segment is straight-line movement at constant speed. It is all that a client needs until
// the entity changes direction. With zero Speed, the entity is stationary at From.
type Segment struct {
	From, To Point
	Speed    int32 // units per second
	Start    int64 // the tick at which the entity was at From
}

// Stationary returns the segment of an entity at rest at p.
func Stationary(p Point) Segment { return Segment{From: p, To: p} }

// Length returns the distance from end to end.
func (s Segment) Length() float64 { return math.Sqrt(float64(s.From.DistanceSquared(s.To))) }

// At returns the position at tick, given tickRate ticks per second. Clients repeat this
// arithmetic exactly, so the order of its operations is part of the protocol.
func (s Segment) At(tick int64, tickRate int) Point {
	distance, length := float64(int64(s.Speed)*(tick-s.Start))/float64(tickRate), s.Length()
	if distance >= length {
		return s.To
	}
	fraction := distance / length
	// The conversions forbid fused multiply-adds, which round differently.
	return Point{
		s.From.X + int32(math.Floor(float64(float64(s.To.X-s.From.X)*fraction)+0.5)),
		s.From.Y + int32(math.Floor(float64(float64(s.To.Y-s.From.Y)*fraction)+0.5)),
	}
}

// Toward returns the segment that starts at the position on s at tick and leads to goal.
func (s Segment) Toward(goal Point, tick int64, tickRate int) Segment {
	return Segment{From: s.At(tick, tickRate), To: goal, Speed: s.Speed, Start: tick}
}
