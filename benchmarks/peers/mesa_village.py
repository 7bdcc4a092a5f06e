"""Plain Mesa: on a ring, each agent moves, gathers and speaks every step. A DataCollector keeps its state."""

import json
import sys
import time
from statistics import median

import mesa
import networkx as nx
from mesa.discrete_space import CellAgent, Network

CAP = 48


class Villager(CellAgent):
    def __init__(self, model, cell):
        super().__init__(model)
        self.cell, self.food, self.heard = cell, 10, None

    def step(self):
        self.cell = self.cell.neighborhood.select_random_cell()
        stock, region = self.model.stock, self.cell.coordinate
        taken = min(2, stock[region])
        stock[region] -= taken
        self.food += taken - 1
        for other in self.cell.agents:
            if other is not self:
                other.heard = self.unique_id


class Village(mesa.Model):
    def __init__(self, agents, regions, seed):
        super().__init__(rng=seed)
        self.grid = Network(nx.cycle_graph(regions), random=self.random)
        self.stock = [CAP] * regions
        for _ in range(agents):
            Villager(self, self.grid.all_cells.select_random_cell())
        self.datacollector = mesa.DataCollector(
            model_reporters={"stock": lambda model: sum(model.stock)},
            agent_reporters={"food": "food", "region": lambda agent: agent.cell.coordinate},
        )

    def step(self):
        self.agents.shuffle_do("step")
        self.stock = [min(CAP, each + 9) for each in self.stock]
        self.datacollector.collect(self)


def play(agents, regions, ticks, episodes):
    start = time.process_time()
    for seed in range(episodes):
        village = Village(agents, regions, seed)
        for _ in range(ticks):
            village.step()
    return time.process_time() - start


if __name__ == "__main__":
    agents, regions, ticks, episodes = map(int, sys.argv[1:])
    seconds = median(play(agents, regions, ticks, episodes) for _ in range(3))
    print(json.dumps({"steps": agents * ticks * episodes, "seconds": seconds, "version": mesa.__version__}))
