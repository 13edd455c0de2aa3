package attr_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/throng-go/throng/ecs/attr"
	"github.com/throng-go/throng/internal/expect"
	"github.com/throng-go/throng/internal/fixture"
)

func newArmy(heroes int) *fixture.Army {
	army := new(fixture.Army)
	for key := range int32(heroes) {
		army.Heroes().Set(key, newHero(fmt.Sprint("hero", key)))
	}
	attr.Clear(army, attr.Clients)
	return army
}

func newHero(name string) *fixture.Hero {
	hero := new(fixture.Hero)
	hero.SetName(name)
	return hero
}

func collect(v attr.Value) []byte { return attr.Collect(nil, v, attr.Clients, attr.Everything) }

func TestMap_SingleEditHasSmallDelta(t *testing.T) {
	army := newArmy(1000)
	hero, _ := army.Heroes().Get(700)
	hero.SetLevel(9)
	expect.Equal(t, collect(army), []byte{0x92, 3, 0x92, 0xcd, 0x02, 0xbc, 0x92, 2, 9})
	army.Heroes().Delete(5)
	expect.Equal(t, collect(army), []byte{0x92, 3, 0x92, 5, 0xc0})
}

func TestList_DeltaOmitsShiftedElements(t *testing.T) {
	list := new(attr.List[int32])
	list.Append(make([]int32, 1000)...)
	attr.Clear(list, attr.Clients)
	list.Remove(0)
	list.Insert(1, 7)
	expect.Equal(t, collect(list), []byte{0x96, 0, 0xc0, 1, 0xc3, 1, 0x91, 7})
}

func TestSetter_SameValueIsNoChange(t *testing.T) {
	army, leader := newArmy(1), newHero("a")
	set := func() {
		army.SetBanner("red")
		army.SetLeader(leader)
		army.Stats().SetData([]byte("xy"))
		army.Loot().Add(4)
		army.Heroes().Delete(9)
		army.Reserve().Clear()
		army.Flags().Set(0, []byte("z"))
	}
	army.Flags().Append(nil)
	set()
	attr.Clear(army, attr.Clients)
	set()
	expect.Equal(t, attr.Changed(army, attr.Clients), false)
}

func TestCollect_FilteredChangeEncodesNothing(t *testing.T) {
	army := newArmy(3)
	hero, _ := army.Heroes().Get(1)
	hero.SetDoom("soon")
	expect.Equal(t, len(attr.Collect(nil, army, attr.Clients, attr.Deny(attr.Server))), 0)
}

func TestBytes_AreCopiedOnSetAndGet(t *testing.T) {
	army, data := newArmy(0), []byte("ab")
	army.Stats().SetData(data)
	army.Flags().Append(data)
	data[0], army.Stats().Data()[1], army.Flags().At(0)[1] = 'x', 'y', 'y'
	expect.Equal(t, string(army.Stats().Data())+string(army.Flags().At(0)), "abab")
}

func TestNode_TracksOverflowFieldsIndividually(t *testing.T) {
	wide := new(fixture.Wide)
	attr.Clear(wide, attr.Clients)
	wide.SetF66(1)
	wide.Last().SetHP(2)
	wide.SetF2(3)
	expect.Equal(t, collect(wide), []byte{0x96, 2, 3, 66, 1, 70, 0x92, 1, 2})
	expect.Equal(t, len(collect(wide)), 0)
}

func TestOnChange_ReportsEveryDescendantEdit(t *testing.T) {
	army := newArmy(2)
	var notified []string
	attr.OnChange(army, func(field string) { notified = append(notified, field) })
	hero, _ := army.Heroes().Get(1)
	hero.Skills().Add("fire")
	hero.SetLevel(2)
	hero.SetLevel(2)
	army.Stats().SetOn(true)
	army.Heroes().Delete(1)
	hero.SetLevel(3)
	expect.Equal(t, notified, []string{"heroes", "heroes", "stats", "heroes"})
}

func TestTree_MovedSubtreeKeepsReplicating(t *testing.T) {
	from, to, replica := newArmy(2), newArmy(0), newArmy(0)
	hero, _ := from.Heroes().Delete(1)
	to.Reserve().Append(hero)
	expect.NoError(t, attr.Merge(replica, collect(to)))
	attr.Clear(from, attr.Clients)
	hero.Skills().Add("ice")
	expect.NoError(t, attr.Merge(replica, collect(to)))
	expect.Equal(t, slices.Collect(replica.Reserve().At(0).Skills().All()), []string{"ice"})
	expect.Equal(t, attr.Changed(from, attr.Clients), false)
}

func TestTree_MisusePanicsWithoutChanges(t *testing.T) {
	army := newArmy(1)
	hero, _ := army.Heroes().Get(0)
	boss, squire := newHero("boss"), newHero("squire")
	boss.SetSquire(squire)
	for message, misuses := range map[string][]func(){
		"fixture.Hero is already attached": {
			func() { army.SetLeader(hero) },
			func() { army.Reserve().Append(hero) },
			func() { army.Heroes().Set(1, hero) },
			func() { army.Heroes().Set(0, squire) },
			func() { new(fixture.Army).SetLeader(hero) },
		},
		"already attached":     {func() { army.Ranks().Set("a", army.Reserve()) }},
		"inside itself":        {func() { squire.SetSquire(boss) }, func() { boss.SetSquire(boss) }},
		"cannot hold a nil":    {func() { army.Reserve().Append(nil) }},
		"cannot insert at 2":   {func() { army.Reserve().Insert(2, boss) }},
		"embed attr.Node":      {func() { new(attr.List[*int]).Append(new(int)) }},
		`"onwer" is not decla`: {func() { attr.Deny("onwer") }},
		"run go generate":      {func() { collect(new(struct{ attr.Node })) }},
		"both component 900":   {func() { attr.Register(new(struct{ attr.Node }), 900) }},
	} {
		for _, misuse := range misuses {
			expect.Panic(t, message, misuse)
		}
	}
	expect.Equal(t, len(collect(army)), 0)
	army.SetLeader(attr.Clone(hero))
	expect.Equal(t, army.Leader().Name(), "hero0")
}

func TestMerge_RejectsInvalidChange(t *testing.T) {
	deep := append(bytes.Repeat([]byte{0x92, 7}, attr.MaxDepth+1), 0x90)
	for message, change := range map[string][]byte{
		"cut short":                    {0xdd, 0xff, 0xff, 0xff, 0xff},
		"troops: want an integer, got": {0x92, 2, 0xa1, 'x'},
		"i8: want an integer from":     {0x92, 8, 0x92, 2, 0xcc, 200},
		"stray bytes":                  {0x90, 0},
		"a key has no value":           {0x91, 1},
		"outside a list of 0":          {0x94, 1, 0xa1, 'x', 4, 0x92, 3, 0xc0},
		"edited twice":                 {0x94, 4, 0x92, 0, 0xc3, 4, 0x90},
		"nest more than":               deep,
	} {
		army := newArmy(0)
		expect.Error(t, attr.Merge(army, change), message)
		expect.Equal(t, attr.Changed(army, attr.Clients), false)
	}
}

func TestMerge_SkipsUnknownFields(t *testing.T) {
	army := newArmy(0)
	expect.NoError(t, attr.Merge(army, []byte{0x94, 99, 0x92, 1, 0x90, 2, 5}))
	expect.Equal(t, army.Troops(), 5)
}

func TestCollect_SteadyStateDoesNotAllocate(t *testing.T) {
	army, buffer, level := newArmy(1000), make([]byte, 0, 100), int32(0)
	hero, _ := army.Heroes().Get(900)
	expect.NoAllocs(t, func() {
		level++
		army.SetTroops(level)
		hero.SetLevel(level)
		army.Route().Append(level)
		army.Route().Remove(0)
		buffer = attr.Collect(buffer[:0], army, attr.Clients, attr.Everything)
	})
}

func TestJournal_UncollectedEditsUseBoundedMemory(t *testing.T) {
	for _, collectedOnce := range []bool{false, true} {
		army, random := new(fixture.Army), rand.New(rand.NewPCG(1, 1))
		army.Route().Append(make([]int32, 200)...)
		if collectedOnce {
			attr.Clear(army, attr.Store)
		}
		expect.FlatMemory(t, 100_000, func(i int) {
			army.SetTroops(int32(i))
			army.Loot().Add(int64(i))
			army.Loot().Delete(int64(i - 100))
			army.Route().Insert(random.IntN(200), 1)
			army.Route().Remove(random.IntN(200))
		})
		expect.Equal(t, army.Loot().Len(), 100)
	}
}

func TestSchema_OmitsFilteredFields(t *testing.T) {
	schema := attr.Describe(attr.Components(), attr.Deny(attr.Server))
	text := fmt.Sprintf("%+v", schema)
	for _, secret := range []string{"Secret", "doom", "seed"} {
		expect.Equal(t, strings.Contains(text, secret), false)
	}
	entity, err := schema.Entity()
	expect.NoError(t, err)
	army := entity.Fields[entity.FieldIndex("Army")].Type
	expect.Equal(t, army.Fields[army.FieldIndex("ranks")].Type.String(), "map<string,list<Hero>>")
	expect.NoError(t, attr.Reconcile(attr.TypeOf(new(fixture.Army)), army))
}

func TestSchema_RejectsInvalidTypes(t *testing.T) {
	for message, fieldType := range map[string]attr.TypeSchema{
		`"quaternion" is unknown`: {Kind: "quaternion"},
		`"Ghost" is not describ`:  {Kind: "struct", Struct: "Ghost"},
		"holds itself":            {Kind: "struct", Struct: "A"},
		"type is missing":         {Kind: "list"},
		"bytes cannot be a key":   {Kind: "set", Key: &attr.TypeSchema{Kind: "bytes"}},
	} {
		_, err := attr.Schema{Structs: []attr.StructSchema{{Name: "A", Fields: []attr.FieldSchema{{Number: 1, Name: "f", Type: fieldType}}}}}.Entity()
		expect.Error(t, err, message)
	}
}
