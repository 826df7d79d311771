"""The invented products of the sample. Products that go together are listed side by side."""

from typing import NamedTuple


class Industry(NamedTuple):
    merchants: tuple[str, ...]
    tags: tuple[str, ...]
    products: tuple[tuple[str, str, str], ...]
    """Each an id, a title and a text."""


INDUSTRIES = {
    "Furniture": Industry(
        ("Sample Home", "Sample Woodworks"),
        ("home", "design"),
        (
            ("sofa", "Three-seat linen sofa", "Deep cushions and washable covers."),
            ("coffee-table", "Walnut coffee table", "A low table to stand by the sofa."),
            ("armchair", "Reading armchair", "A high back and wide arms, in wool."),
            ("bookcase", "Oak bookcase", "Five shelves of solid wood."),
            ("desk", "Standing desk", "An oak top that rises at a touch."),
            ("desk-chair", "Mesh desk chair", "Support for a long day at the desk."),
            ("bed", "Pine double bed", "Solid wood, with drawers beneath."),
            ("wardrobe", "实木家具特价: wardrobe", "Two doors, in solid wood."),
        ),
    ),
    "Cars": Industry(
        ("Sample Motors", "Sample Garage"),
        ("driving", "family"),
        (
            ("sedan", "Hybrid sedan", "A quiet car that goes far on one tank."),
            ("car-cover", "Car insurance", "Cover for a new car, from the first mile."),
            ("suv", "Seven-seat family SUV", "A car with room for the dog too."),
            ("roof-box", "Roof box", "Four hundred litres more for a family trip."),
            ("city-car", "Electric city car", "Parks anywhere, charges overnight."),
            ("wall-charger", "Home wall charger", "Charge an electric car in the drive."),
            ("tyres", "Winter tyres", "Grip on snow, fitted while you wait."),
            ("dash-cam", "Dash camera", "Sharp video of the road, day and night."),
        ),
    ),
    "Travel": Industry(
        ("Sample Tours", "Sample Rail"),
        ("outdoors", "family"),
        (
            ("island-week", "A week on the islands", "Flights, ferry and a hotel by the beach."),
            ("suitcase", "Cabin suitcase", "Light, and fits every flight."),
            ("rail-pass", "One-month rail pass", "Any train, any day of your trip."),
            ("city-hotel", "Old-town hotel", "Two nights and breakfast, near the train."),
            ("hut-trek", "Mountain hut trek", "Five days on foot with a guide."),
            ("backpack", "Trekking backpack", "Forty litres for the mountain."),
            ("ski-week", "Family ski week", "Snow, lessons and a warm hotel."),
            ("river-cruise", "River cruise", "Six cities, and you unpack once."),
        ),
    ),
    "Electronics": Industry(
        ("Sample Circuits", "Sample Audio"),
        ("gadgets", "music"),
        (
            ("laptop", "Fourteen-inch laptop", "A battery that lasts the working day."),
            ("monitor", "4K monitor", "One cable to your laptop, on any desk."),
            ("phone", "Compact phone", "A fine camera that fits one hand."),
            ("earbuds", "Wireless earbuds", "Music from your phone, without the noise."),
            ("camera", "Mirrorless camera", "Sharp photos and video for a trip."),
            ("tripod", "Carbon tripod", "Holds a camera still, and weighs little."),
            ("turntable", "Belt-drive turntable", "Music as it was pressed."),
            ("speakers", "Bookshelf speakers", "Walnut cabinets for a turntable."),
        ),
    ),
    "Manga": Industry(
        ("Sample Comics", "Sample Books"),
        ("fantasy", "sci-fi"),
        (
            ("dragon-1", "The Dragon Post, volume 1", "A young hero delivers mail by dragon."),
            ("dragon-2", "The Dragon Post, volume 2", "The hero loses a letter and a dragon."),
            ("orbit-1", "Orbit School, volume 1", "First term on a space station."),
            ("orbit-2", "Orbit School, volume 2", "Exams, in no gravity at all."),
            ("noodle-1", "Noodle Knight, volume 1", "A hero, a ladle and a kitchen war."),
            ("noodle-2", "Noodle Knight, volume 2", "The broth thickens."),
            ("ink-pens", "Manga ink pens", "Six nibs to draw your own hero."),
            ("sketchbook", "Panel sketchbook", "Pages ruled for manga, that take ink."),
        ),
    ),
    "Kitchen": Industry(
        ("Sample Home", "Sample Cookshop"),
        ("home", "cooking"),
        (
            ("espresso", "Espresso machine", "Coffee-bar coffee in your kitchen."),
            ("grinder", "Burr coffee grinder", "Forty steps from espresso to filter."),
            ("knife", "Chef's knife", "Twenty centimetres of sharp steel."),
            ("board", "End-grain board", "Solid wood that is kind to a knife."),
            ("skillet", "Cast-iron skillet", "From the hob to the oven to the table."),
            ("casserole", "Enamel casserole", "For bread, broth and Sunday."),
            ("mixer", "Stand mixer", "Kneads bread while you read."),
            ("scales", "Baker's scales", "To the gram, for bread and coffee."),
        ),
    ),
}
