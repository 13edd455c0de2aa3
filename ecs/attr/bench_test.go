package attr_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/internal/fixture"
)

type plainHero struct {
	Name, Motto, Wish, Doom string
	Level                   int32
	Skills                  []string
	Squire                  *plainHero
	Aura                    int16
}

// newLargeArmy returns a tree whose copy is about 100 KB, and the same as plain structs.
func newLargeArmy() (*fixture.Army, map[int32]*plainHero) {
	army, plain := new(fixture.Army), map[int32]*plainHero{}
	for key := range int32(1600) {
		p := &plainHero{
			Name: fmt.Sprint("hero", key), Motto: "onward", Wish: "peace", Doom: "none",
			Level: 1 + key, Skills: []string{"fire", "ice", "haste"}, Aura: 3,
		}
		hero := newHero(p.Name)
		hero.SetMotto(p.Motto)
		hero.SetWish(p.Wish)
		hero.SetDoom(p.Doom)
		hero.SetLevel(p.Level)
		hero.SetAura(p.Aura)
		for _, skill := range p.Skills {
			hero.Skills().Add(skill)
		}
		army.Heroes().Set(key, hero)
		plain[key] = p
	}
	attr.Clear(army, attr.Clients)
	return army, plain
}

func BenchmarkSetter(b *testing.B) {
	army := newArmy(1000)
	hero, _ := army.Heroes().Get(900)
	b.Run("root", func(b *testing.B) {
		for i := range int32(b.N) {
			army.SetTroops(i)
		}
	})
	b.Run("in a map", func(b *testing.B) {
		for i := range int32(b.N) {
			hero.SetLevel(i)
		}
	})
}

func BenchmarkOneChange(b *testing.B) {
	for _, heroes := range []int{10, 1000, 100_000} {
		army, buffer := newArmy(heroes), []byte(nil)
		hero, _ := army.Heroes().Get(int32(heroes - 1))
		b.Run(fmt.Sprint(heroes, " heroes"), func(b *testing.B) {
			for b.Loop() {
				hero.SetLevel(hero.Level() + 1)
				buffer = attr.Collect(buffer[:0], army, attr.Clients, attr.Everything)
			}
		})
	}
}

func BenchmarkLargeTree(b *testing.B) {
	army, plain := newLargeArmy()
	hero, _ := army.Heroes().Get(900)
	snapshot, buffer := attr.Copy(nil, army, attr.Everything), []byte(nil)
	b.Run("msgpack by reflection", func(b *testing.B) {
		var out bytes.Buffer
		encoder := msgpack.NewEncoder(&out)
		for b.Loop() {
			out.Reset()
			if err := encoder.Encode(plain); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("copy", func(b *testing.B) {
		for b.Loop() {
			buffer = attr.Copy(buffer[:0], army, attr.Everything)
		}
		b.ReportMetric(float64(len(buffer)), "bytes")
	})
	b.Run("collect one change", func(b *testing.B) {
		for b.Loop() {
			hero.SetLevel(hero.Level() + 1)
			buffer = attr.Collect(buffer[:0], army, attr.Clients, attr.Everything)
		}
	})
	b.Run("collect no change", func(b *testing.B) {
		for b.Loop() {
			buffer = attr.Collect(buffer[:0], army, attr.Clients, attr.Everything)
		}
	})
	b.Run("build", func(b *testing.B) {
		for b.Loop() {
			if err := attr.Build(new(fixture.Army), snapshot); err != nil {
				b.Fatal(err)
			}
		}
	})
}
