"""One service with a key of each role that may take steps, and a second, wetter plant."""

from models.rebuild import PLANT

WET = {
    "name": "wet",
    "carbon_to_nitrogen": 0.75,
    "dilute_to_mol_per_l": {"Na": 5},
    "vessel_capacity_l": 2000,
    "reference_feeds": [PLANT.reference_feeds[0].model_dump(mode="json")],
}


class User:
    def __init__(self, client, secret=None):
        self.client = client
        self.headers = {"Authorization": f"Bearer {secret}"} if secret else {}

    def send(self, path, body=None, **headers):
        return self.client.post(f"/v1/{path}", json=body, headers=self.headers | headers)

    def post(self, path, body=None, status=200):
        reply = self.send(path, body)
        assert reply.status_code == status, reply.text
        return reply.json()

    def formulate(self, feed, status=200, **options):
        return self.post("optimize", {"feed": feed, "engine": "sqp"} | options, status)

    def correct(self, step, added_kg, volume_l=1000, status=200, **more):
        body = {"volume_l": volume_l, "added_kg": added_kg} | more
        return self.post(f"formulations/{step['id']}/corrections", body, status)

    def verify(self, step, additions_kg, status=200, **more):
        body = {"formulation_id": step["id"], "additions_kg": additions_kg} | more
        return self.post("verify", body, status)

    def steps(self, step):
        return self.client.get(f"/v1/formulations/{step['id']}/steps", headers=self.headers).json()


class Users:
    def __init__(self, service, client):
        self.service, self.admin = service, User(client)
        keys = {
            "melter": {"role": "control_system", "allow_simulated": True},
            "planner": {"role": "scientist"},
        }
        self.melter, self.planner = (
            User(client, self.admin.post("keys", {"name": name} | own, 201)["secret"])
            for name, own in keys.items()
        )
        self.admin.post("plants", PLANT.model_dump(mode="json") | WET, 201)


def masses(*recipes):
    """The total of each chemical that they order."""
    total = {}
    for dose in (dose for recipe in recipes for dose in recipe["additions"]):
        total[dose["chemical"]] = total.get(dose["chemical"], 0) + dose["mass_kg"]
    return total
